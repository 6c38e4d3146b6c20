// Declared in Spark's package to reach its scheduler's internals.
package org.apache.spark.scheduler

import scala.io.Source
import scala.jdk.CollectionConverters._
import scala.reflect.ClassTag

import com.fasterxml.jackson.databind.{JsonNode, ObjectMapper}

import org.apache.spark.{Heartbeater, SparkConf, SparkContext}
import org.apache.spark.broadcast.Broadcast

/** Reads one script per line, plays it to a fresh scheduler, and prints what that decided as one line. */
object Oracle {
  private class NoBroadcast[T: ClassTag] extends Broadcast[T](0) {
    def getValue(): T = throw new UnsupportedOperationException("no task really runs")
    def doUnpersist(blocking: Boolean): Unit = ()
    def doDestroy(blocking: Boolean): Unit = ()
  }

  def onLoopback(master: String, name: String): SparkConf =
    new SparkConf()
      .setMaster(master)
      .setAppName(name)
      .set("spark.ui.enabled", "false")
      .set("spark.driver.host", "127.0.0.1")
      .set("spark.driver.bindAddress", "127.0.0.1")

  def main(arguments: Array[String]): Unit = {
    val conf = onLoopback("local[1]", "oracle")
      .set("spark.cleaner.referenceTracking", "false") // shuffle ids are reused
    val context = new SparkContext(conf) {
      override def broadcast[T: ClassTag](value: T): Broadcast[T] = new NoBroadcast[T]
    }
    context.setLogLevel("OFF")
    // It would post to the scenario's listener bus from another thread.
    Reflect.get[Heartbeater](context, "_heartbeater").stop()

    val json = new ObjectMapper
    for (line <- Source.stdin.getLines()) {
      println(json.writeValueAsString(new Driver(context, json.readTree(line)).play().asJava))
    }
    Runtime.getRuntime.halt(0)
  }

  implicit class Fields(node: JsonNode) {
    def int(name: String): Int = node.get(name).asInt
    def long(name: String): Long = node.get(name).asLong
    def text(name: String): String = node.get(name).asText
    def flag(name: String): Boolean = node.get(name).asBoolean
    def maybe(name: String): Option[String] = Option(node.get(name)).filterNot(_.isNull).map(_.asText)
    def items: Seq[JsonNode] = node.elements.asScala.toSeq
    def list(name: String): Seq[JsonNode] = node.get(name).items
    def pairs(name: String): Map[String, String] =
      node.get(name).properties.asScala.map(entry => entry.getKey -> entry.getValue.asText).toMap
  }
}

/** Private and final fields, by name. */
object Reflect {
  def set(target: AnyRef, name: String, value: Any): Unit = field(target, name).set(target, value)

  def get[T](target: AnyRef, name: String): T = field(target, name).get(target).asInstanceOf[T]

  def call(target: AnyRef, name: String, arguments: AnyRef*): AnyRef = {
    val method = classes(target).flatMap(_.getDeclaredMethods).find(m => isNamed(m.getName, name)).get
    method.setAccessible(true)
    method.invoke(target, arguments: _*)
  }

  private def field(target: AnyRef, name: String) = {
    val found = classes(target).flatMap(_.getDeclaredFields).find(f => isNamed(f.getName, name)).get
    found.setAccessible(true)
    found
  }

  private def classes(target: AnyRef) =
    Iterator.iterate[Class[_]](target.getClass)(_.getSuperclass).takeWhile(_ != null)

  private def isNamed(actual: String, name: String) = actual == name || actual.endsWith("$$" + name)
}
