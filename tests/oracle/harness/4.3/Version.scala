package org.apache.spark.scheduler

import scala.collection.mutable

import org.apache.spark._
import org.apache.spark.rdd.RDD
import org.apache.spark.storage.BlockManagerId
import org.apache.spark.util.collection.OpenHashSet

/** What is spelt differently in each version of Spark. This is 4.3, on Scala 2.13. */
object Version {
  def timer(time: VirtualTime, rank: Int): AnyRef = time.timer(rank)

  def cancelGroup(dag: DAGScheduler, group: String, futureJobs: Boolean): Unit = dag.cancelJobGroup(group, futureJobs, None)

  def cancelTag(dag: DAGScheduler, tag: String): Unit = dag.cancelJobsWithTag(tag, None, None)

  def isCancellation(error: Throwable): Boolean = error match {
    case error: SparkThrowable => error.getCondition == "SPARK_JOB_CANCELLED"
    case _ => false
  }

  def mapStatus(at: BlockManagerId, sizes: Array[Long], taskId: Long, checksum: Long): MapStatus =
    MapStatus(at, sizes, taskId, checksum)

  def shuffleOf(parent: RDD[(Int, Int)], partitioner: Partitioner, checksum: Boolean) = new ShuffleDependency[Int, Int, Int](
    parent, partitioner, SparkEnv.get.serializer, None, None, false, new shuffle.ShuffleWriteProcessor, Array.empty, checksum, false)

  def walkTasksInOrder(manager: TaskSetManager): Unit = {
    Reflect.set(manager, "runningTasksSet", new mutable.HashSet[Long](1024, 0.75)) // so large that ids stay in order
    Reflect.set(manager, "executorIdToTaskIds", new TasksInOrder)
  }

  private class TasksInOrder extends mutable.HashMap[String, OpenHashSet[Long]] {
    override def getOrElse[V >: OpenHashSet[Long]](executor: String, default: => V): V = {
      val ids = get(executor).toSeq.flatMap(_.iterator).sorted
      new OpenHashSet[Long] { override def iterator: Iterator[Long] = ids.iterator }
    }
  }
}
