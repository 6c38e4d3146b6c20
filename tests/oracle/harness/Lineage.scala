package org.apache.spark.scheduler

import java.util.concurrent.atomic.AtomicInteger

import scala.collection.mutable

import com.fasterxml.jackson.databind.JsonNode

import org.apache.spark._
import org.apache.spark.rdd.{DeterministicLevel, RDD}
import org.apache.spark.resource.{ExecutorResourceRequests, ResourceProfileBuilder, TaskResourceRequests}
import org.apache.spark.scheduler.Oracle.Fields
import org.apache.spark.storage.StorageLevel

case class Slice(index: Int) extends Partition

object NoFunction extends ((TaskContext, Iterator[(Int, Int)]) => Int) with Serializable {
  def apply(context: TaskContext, rows: Iterator[(Int, Int)]): Int = 0
}

/** An RDD with a script's shape and no data. */
class ScriptedRDD(context: SparkContext, parents: Seq[Dependency[_]], @transient private val spec: JsonNode)
    extends RDD[(Int, Int)](context, parents) {

  def compute(partition: Partition, task: TaskContext): Iterator[(Int, Int)] = Iterator.empty

  def getPartitions: Array[Partition] = Array.tabulate(spec.int("partitions"))(Slice)

  override def isBarrier(): Boolean = spec.flag("barrier") || isBarrier_

  override def getPreferredLocations(partition: Partition): Seq[String] = dependencies match {
    case _ if spec.list("locations").nonEmpty => spec.list("locations")(partition.index).items.map(_.asText)
    case Seq(shuffle: ShuffleDependency[_, _, _]) => // as ShuffledRDD does
      val tracker = SparkEnv.get.mapOutputTracker.asInstanceOf[MapOutputTrackerMaster]
      tracker.getPreferredLocationsForShuffle(shuffle, partition.index)
    case _ => Nil
  }

  override def getOutputDeterministicLevel: DeterministicLevel.Value = {
    val inherited = super.getOutputDeterministicLevel
    val reordered = spec.flag("order_sensitive") && inherited == DeterministicLevel.UNORDERED
    if (spec.flag("indeterminate") || reordered) DeterministicLevel.INDETERMINATE else inherited
  }
}

/** The script's RDDs, shuffles and resource profiles, under the script's ids. */
class Lineage(context: SparkContext, specs: Seq[JsonNode], profileSpecs: Seq[JsonNode]) {
  private val profiles = profileSpecs.map { spec =>
    val (task, executor) = (new TaskResourceRequests, new ExecutorResourceRequests)
    for ((name, amount) <- spec.pairs("task")) task.resource(name, amount.toDouble)
    for ((name, amount) <- spec.pairs("executor")) executor.resource(name, amount.toLong)
    new ResourceProfileBuilder().require(task).require(executor).build()
  }
  profiles.foreach(context.resourceProfileManager.addResourceProfile)

  val rdds = mutable.Map[Int, ScriptedRDD]()
  val shuffles = mutable.Map[Int, ShuffleDependency[Int, Int, Int]]()

  for (spec <- specs) {
    val parents = spec.list("dependencies").map(dependency(_, spec.int("partitions")))
    Reflect.get[AtomicInteger](context, "nextRddId").set(spec.int("id"))
    rdds(spec.int("id")) = new ScriptedRDD(context, parents, spec)
    if (spec.int("profile") > 0) rdds(spec.int("id")).withResources(profiles(spec.int("profile") - 1))
    if (spec.flag("cache")) Reflect.set(rdds(spec.int("id")), "storageLevel", StorageLevel.MEMORY_ONLY)
  }

  private def dependency(spec: JsonNode, reducers: Int): Dependency[_] = {
    val parent = rdds(spec.int("rdd"))
    if (spec.has("offset")) return new RangeDependency(parent, 0, spec.int("offset"), parent.getNumPartitions)
    Reflect.get[AtomicInteger](context, "nextShuffleId").set(spec.int("shuffle"))
    shuffles.getOrElseUpdate(spec.int("shuffle"), Version.shuffleOf(parent, new HashPartitioner(reducers), spec.flag("checksum")))
  }
}
