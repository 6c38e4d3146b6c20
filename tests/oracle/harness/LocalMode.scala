package org.apache.spark.scheduler

import scala.concurrent.Await
import scala.concurrent.duration._
import scala.util.Try

import org.apache.spark.SparkContext

/** A real local application in real time: for each host, whether a job with a task that prefers it ever ends. */
object LocalMode {
  def main(hosts: Array[String]): Unit = {
    val conf = Oracle.onLoopback("local[2]", "local mode").set("spark.locality.wait", "3s")
    val context = new SparkContext(conf)
    context.setLogLevel("OFF")
    context.makeRDD(Seq(1, 2), 2).count() // loads the classes, so that later tasks end well within the wait
    for (host <- hosts) {
      val job = context.makeRDD(Seq(1 -> Seq("localhost"), 2 -> Seq(host))).countAsync()
      println(s"$host ${if (Try(Await.ready(job, 10.seconds)).isSuccess) "ends" else "hangs"}")
    }
    Runtime.getRuntime.halt(0)
  }
}
