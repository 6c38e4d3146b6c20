"""Decompression, chunk by chunk, of the codecs that Spark and Databricks write.

The codec is told by the first bytes, because names get lost: `.inprogress` follows the suffix, and people rename logs.
"""

import gzip
import io
import re
import struct
import zipfile
import zlib
from collections.abc import Callable, Generator, Iterator

import cramjam
import xxhash
import zstandard

from sparksim.eventlog.limits import MAX_BLOCK_BYTES, MIB, LogError

_LZ4_MAGIC = b"LZ4Block"
_LZ4_STORED = 0x10
_LZ4_SEED, _LZ4_CHECKSUM_BITS = 0x9747B28C, 0x0FFFFFFF
_SNAPPY_MAGIC = b"\x82SNAPPY\0"


class BrokenStream(Exception):
    """The compressed data stops short or is damaged. Every chunk before this point was whole."""


def decompress(stream: io.BufferedReader) -> Generator[bytes]:
    """Raises BrokenStream where what came before can be kept, and LogError where it cannot."""
    try:
        head = stream.peek(8)
        codec = next((codec for magic, codec in CODECS.items() if head.startswith(magic)), _plain)
        yield from codec(stream)
    except (
        EOFError,
        gzip.BadGzipFile,
        zipfile.BadZipFile,
        zlib.error,
        zstandard.ZstdError,
        cramjam.DecompressionError,
    ) as error:
        # Deflate's damage shows only later, and the checksums of gzip, zip and zstd come after all that they cover.
        if isinstance(error, zlib.error) or re.search("CRC|checksum|Incorrect length", str(error)):
            raise LogError(
                "the compressed data is damaged, and there is no telling which events are wrong; copy the log again"
            ) from error
        raise BrokenStream from error


def _plain(stream: io.BufferedIOBase | zstandard.ZstdDecompressionReader) -> Iterator[bytes]:
    # read1 hands over what it has, so damage further on does not take good bytes with it.
    while chunk := stream.read1(MIB):
        yield chunk


def _gzip(stream: io.BufferedReader) -> Iterator[bytes]:
    return _plain(gzip.GzipFile(fileobj=stream))


def _zstd(stream: io.BufferedReader) -> Iterator[bytes]:
    # Spark starts a new frame at every flush.
    return _plain(zstandard.ZstdDecompressor().stream_reader(stream, read_across_frames=True))


def _lz4(stream: io.BufferedReader) -> Iterator[bytes]:
    """lz4-java's block stream, which is not the LZ4 frame format."""
    while stream.peek(1):
        magic, method, packed, size, checksum = struct.unpack("<8sBIII", _take(stream, 21))
        if magic != _LZ4_MAGIC or size > MAX_BLOCK_BYTES:
            raise BrokenStream
        block = _take(stream, packed)
        if method & 0xF0 != _LZ4_STORED:
            block = bytes(cramjam.lz4.decompress_block(block, output_len=size))
        # The empty block that ends a stream has 0 for a checksum.
        if len(block) != size or checksum != (size and xxhash.xxh32_intdigest(block, _LZ4_SEED) & _LZ4_CHECKSUM_BITS):
            raise BrokenStream
        yield block


def _snappy(stream: io.BufferedReader) -> Iterator[bytes]:
    """snappy-java's stream, which is not the Snappy framing format."""
    while stream.peek(1):
        length = _take(stream, 4)
        if length == _SNAPPY_MAGIC[:4]:
            _take(stream, 12)  # the rest of the header, which comes again where streams were joined
            continue
        block = _take(stream, int.from_bytes(length))
        if cramjam.snappy.decompress_raw_len(block) > MAX_BLOCK_BYTES:
            raise BrokenStream
        yield bytes(cramjam.snappy.decompress_raw(block))


def _lzf(stream: io.BufferedReader) -> Iterator[bytes]:
    while stream.peek(1):
        magic, compressed, packed = struct.unpack(">2sBH", _take(stream, 5))
        if magic != b"ZV":
            raise BrokenStream
        if compressed:
            size = int.from_bytes(_take(stream, 2))
            yield _expand_lzf(_take(stream, packed), size)
        else:
            yield _take(stream, packed)


def _expand_lzf(block: bytes, size: int) -> bytes:
    """One LZF chunk: literal runs and back references. The packages for this need a C compiler to install."""
    out = bytearray()
    at = 0
    try:
        while at < len(block):
            control = block[at]
            at += 1
            if control < 32:
                out += block[at : at + control + 1]
                at += control + 1
                continue
            length = (control >> 5) + 2
            if length == 9:
                length += block[at]
                at += 1
            distance = ((control & 31) << 8) + block[at] + 1
            at += 1
            start = len(out) - distance
            if start < 0:
                raise BrokenStream
            copied = out[start : start + length]
            # A reference may overlap its own output, which then repeats.
            out += copied if distance >= length else (copied * (length // distance + 1))[:length]
    except IndexError as error:
        raise BrokenStream from error
    if len(out) != size:
        raise BrokenStream
    return bytes(out)


def _take(stream: io.BufferedReader, size: int) -> bytes:
    if size > MAX_BLOCK_BYTES or len(data := stream.read(size)) < size:
        raise BrokenStream
    return data


CODECS: dict[bytes, Callable[[io.BufferedReader], Iterator[bytes]]] = {
    b"\x28\xb5\x2f\xfd": _zstd,
    b"\x1f\x8b": _gzip,
    _LZ4_MAGIC: _lz4,
    _SNAPPY_MAGIC: _snappy,
    b"ZV\x00": _lzf,
    b"ZV\x01": _lzf,
}
