package org.apache.spark.scheduler

import scala.concurrent.Await
import scala.concurrent.duration._
import scala.util.Try

import org.apache.spark.{SparkConf, SparkContext}

/** A real local application in real time: for each host, whether a job with a task that prefers it ever ends. */
object LocalMode {
  def main(hosts: Array[String]): Unit = {
    val conf = new SparkConf()
      .setMaster("local[2]")
      .setAppName("local mode")
      .set("spark.ui.enabled", "false")
      .set("spark.driver.host", "127.0.0.1")
      .set("spark.driver.bindAddress", "127.0.0.1")
      .set("spark.locality.wait", "3s")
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
