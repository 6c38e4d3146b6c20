package org.apache.spark.scheduler

import java.nio.file.{Files, Path, Paths, StandardCopyOption}
import java.util.Properties

import scala.jdk.CollectionConverters._

import com.codahale.metrics.MetricRegistry
import com.fasterxml.jackson.databind.{JsonNode, ObjectMapper}

import org.apache.spark.metrics.sink.Sink

/** What plan.py wrote, and the notes that the processes leave for each other beside it. Times are milliseconds. */
object Plan {
  @volatile var folder: Path = _
  @volatile var root: JsonNode = _

  /** This process's entry in the plan. An executor that was granted on demand has none. */
  @volatile var ownEntry: JsonNode = _

  def open(path: String): Unit = {
    folder = Paths.get(path)
    root = new ObjectMapper().readTree(folder.resolve("plan.json").toFile)
    ownEntry = root.path("local")
  }

  implicit class Fields(node: JsonNode) {
    def list(key: String): Seq[JsonNode] = node.path(key).asScala.toSeq
    def texts(key: String): Seq[String] = list(key).map(_.asText)
    def text(key: String): String = node.path(key).asText
    def long(key: String): Long = node.path(key).asLong
    def int(key: String): Int = node.path(key).asInt
    def flag(key: String): Boolean = node.path(key).asBoolean
    def maybe(key: String): Option[JsonNode] = Option(node.get(key)).filterNot(_.isNull)

    /** A list that is left out allows anything. */
    def allows(key: String, value: Any): Boolean = maybe(key).isEmpty || texts(key).contains(value.toString)
  }

  def now: Long = System.currentTimeMillis
  def sleepUntil(time: Long): Unit = Thread.sleep(math.max(0, time - now))
  def await(condition: => Boolean): Unit = while (!condition) Thread.sleep(20)

  def note(name: String, value: Any): Unit = {
    val draft = Files.writeString(Files.createTempFile(folder, "draft", ""), value.toString)
    Files.move(draft, folder.resolve(name), StandardCopyOption.ATOMIC_MOVE)
  }

  def noted(name: String): Option[String] = Some(folder.resolve(name)).filter(Files.exists(_)).map(Files.readString)

  /** How many times any process has asked this, counting from 1. */
  def count(name: String): Int = Iterator.from(1).find(n => folder.resolve(s"$name-$n").toFile.createNewFile()).get

  /** When the scenario's clock starts. */
  def zero: Long = {
    await(noted("zero").isDefined)
    noted("zero").get.toLong
  }
}

/**
 * Holds an executor back until the scenario says that it joins, so that a JVM's uneven start-up does not count.
 * It is a metrics sink because Spark starts those last, just before it registers an executor.
 */
class Gate(properties: Properties, registry: MetricRegistry) extends Sink {
  import Plan._

  def start(): Unit = {
    open(properties.getProperty("folder"))
    val here = Paths.get("").toAbsolutePath // the worker's number, the application, and the executor's id
    val (id, seat) = (here.getFileName.toString, here.getParent.getParent.getFileName.toString.toInt)
    val listed = root.list("listed").lift(seat).filter(_ => count(s"seat-$seat") == 1)
    note(s"pid-$id", ProcessHandle.current.pid)
    listed match {
      case Some(entry) =>
        ownEntry = entry
        note(s"listed-$seat", id)
        if (!entry.flag("warms_up")) sleepUntil(zero + entry.long("joins"))
      case None =>
        val launched = java.lang.management.ManagementFactory.getRuntimeMXBean.getStartTime
        sleepUntil(root.maybe("startup").fold(Long.MaxValue)(math.max(zero, launched) + _.asLong))
    }
  }

  def stop(): Unit = ()
  def report(): Unit = ()
}
