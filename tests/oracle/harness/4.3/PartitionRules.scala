package org.apache.spark.scheduler

import scala.io.Source
import scala.jdk.CollectionConverters._

import com.fasterxml.jackson.databind.{JsonNode, ObjectMapper}
import org.apache.hadoop.fs.{FileStatus, Path}

import org.apache.spark.MapOutputStatistics
import org.apache.spark.sql.SparkSession
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.execution._
import org.apache.spark.sql.execution.adaptive.{OptimizeSkewedJoin, ShufflePartitionsUtil}
import org.apache.spark.sql.execution.datasources.{FilePartition, FileStatusWithMetadata, PartitionDirectory}
import org.apache.spark.sql.execution.exchange.EnsureRequirements
import org.apache.spark.util.Utils

/** Spark's own rules for partitions. Each line of input is a question in JSON, and gets a line of numbers. */
object PartitionRules {
  def main(args: Array[String]): Unit = {
    val session = SparkSession.builder().config(Oracle.onLoopback("local[1]", "rules")).getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    val json = new ObjectMapper()
    for (question <- Source.stdin.getLines().map(json.readTree)) {
      question.get("conf").properties().forEach(each => session.conf.set(each.getKey, each.getValue.asText))
      val sizes = longs(question.get("sizes"))
      println((question.get("rule").asText match {
        case "files" => files(session, sizes, question.get("splittable").asBoolean)
        case "coalesce" => coalesce(sizes, question)
        case "split" => split(sizes, longs(question.get("outputs")))
      }).mkString(" "))
    }
    Runtime.getRuntime.halt(0)
  }

  private def longs(list: JsonNode): Array[Long] = list.asScala.map(_.asLong).toArray

  /** The bytes of each partition. */
  private def files(session: SparkSession, sizes: Array[Long], splittable: Boolean): Seq[Long] = {
    val listed = sizes.toSeq.map(size => FileStatusWithMetadata(new FileStatus(size, false, 1, 1, 0, new Path("/f"))))
    val limit = FilePartition.maxSplitBytes(session, Seq(PartitionDirectory(InternalRow.empty, listed)))
    val pieces = listed.flatMap(f => PartitionedFileUtil.splitFiles(f, f.getPath, splittable, limit, InternalRow.empty))
    FilePartition.getFilePartitions(session, pieces.sortBy(-_.length), limit).map(_.files.map(_.length).sum)
  }

  /** The first partition of each task, and the one after its last. Those `apart` are skewed, and in two pieces. */
  private def coalesce(sizes: Array[Long], question: JsonNode): Seq[Long] = {
    val apart = longs(question.get("apart"))
    val specs = sizes.indices.flatMap[ShufflePartitionSpec] { i =>
      if (apart.contains(i)) Seq(0, 1).map(map => PartialReducerPartitionSpec(i, map, map + 1, sizes(i) / 2))
      else Seq(CoalescedPartitionSpec(i, i + 1, sizes(i)))
    }
    val Array(advisory, fewest, smallest) = longs(question.get("limits"))
    val statistics = Seq(Some(new MapOutputStatistics(0, sizes)))
    val merged = ShufflePartitionsUtil
      .coalescePartitions(statistics, Seq(Option.when(apart.nonEmpty)(specs)), advisory, fewest.toInt, smallest)
    merged.headOption.getOrElse(specs).flatMap {
      case run: CoalescedPartitionSpec => Seq(run.startReducerIndex.toLong, run.endReducerIndex.toLong)
      case piece: PartialReducerPartitionSpec => Seq(piece.reducerIndex.toLong, piece.reducerIndex + 1L)
      case other => sys.error(s"unexpected $other")
    }
  }

  /** For each piece of each partition that is split: the partition, and the piece's first map task. */
  private def split(sizes: Array[Long], outputs: Array[Long]): Seq[Long] = {
    val rule = OptimizeSkewedJoin(EnsureRequirements())
    val threshold = rule.getSkewThreshold(Utils.median(sizes, false))
    val target = call(rule, "targetSize", sizes, Long.box(threshold))
    for {
      partition <- sizes.indices if sizes(partition) > threshold
      held = outputs.map(sizes(partition) * _ / outputs.sum)
      starts = call(ShufflePartitionsUtil, "splitSizeListByTargetSize", held, target, Double.box(0.2))
        .asInstanceOf[Array[Int]] if starts.length > 1
      start <- starts.toSeq
      number <- Seq(partition, start)
    } yield number.toLong
  }

  private def call(owner: AnyRef, name: String, arguments: AnyRef*): AnyRef = {
    val method = owner.getClass.getDeclaredMethods.find(_.getName == name).get
    method.setAccessible(true)
    method.invoke(owner, arguments: _*)
  }
}
