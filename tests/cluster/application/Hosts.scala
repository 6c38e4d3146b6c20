package org.apache.spark.deploy

import scala.collection.mutable

import org.apache.spark.SparkConf
import org.apache.spark.deploy.master.Master
import org.apache.spark.deploy.worker.Worker
import org.apache.spark.network.TransportContext
import org.apache.spark.network.netty.SparkTransportConf
import org.apache.spark.network.server.TransportServer
import org.apache.spark.network.shuffle.ExternalBlockHandler
import org.apache.spark.rpc.RpcEnv
import org.apache.spark.scheduler.Plan._

/**
 * Spark's Master, with a Worker for each executor on its host's loopback address. As in `local-cluster`, they share
 * the driver's JVM, so that each application has workers of its own sizes at little cost.
 */
class Hosts(shuffleService: Boolean) {
  private val conf = new SparkConf().set("spark.master.rest.enabled", "false")
  private val master = Master.startRpcEnvAndEndpoint("localhost", 0, 0, conf)._1
  private val workers = mutable.Buffer[(String, RpcEnv)]()
  private val services = mutable.Map[String, TransportServer]()
  val url: String = master.address.toSparkURL
  var servicePort = 0

  def start(host: String, cores: Int): Unit = {
    val seat = workers.size
    val work = folder.resolve(s"work/$seat").toString
    workers += host -> Worker.startRpcEnvAndEndpoint(host, 0, 0, cores, 512, Array(url), work, Some(seat), conf)
  }

  /** A worker's own shuffle service would listen on every address of the machine. */
  def serve(host: String): Unit = if (shuffleService && !services.contains(host)) {
    val transport = SparkTransportConf.fromSparkConf(conf, "shuffle")
    val context = new TransportContext(transport, new ExternalBlockHandler(transport, null), true)
    services(host) = context.createServer(host, servicePort, java.util.List.of())
    servicePort = services(host).getPort
  }

  def cutOff(host: String): Unit = {
    services.remove(host).foreach(_.close())
    for ((`host`, worker) <- workers) {
      worker.shutdown()
      worker.awaitTermination()
    }
  }

  def stop(): Unit = {
    (workers.map(_._1) ++ services.keys).distinct.foreach(cutOff)
    master.shutdown()
  }

  def decommission(host: String): Unit = master
    .setupEndpointRef(master.address, Master.ENDPOINT_NAME)
    .askSync[Integer](DeployMessages.DecommissionWorkersOnHosts(Seq(host)))
}
