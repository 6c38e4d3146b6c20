package org.apache.spark.scheduler

import java.util.{Timer, TimerTask}
import java.util.concurrent.TimeUnit.MILLISECONDS

import scala.collection.mutable

import org.apache.spark._
import org.apache.spark.rdd.RDD
import org.apache.spark.storage.BlockManagerId

/** What is spelt differently in each version of Spark. This is 3.5, on Scala 2.12. */
object Version {
  def timer(time: VirtualTime, rank: Int): AnyRef = new Timer(true) {
    cancel() // ends its real thread
    override def schedule(task: TimerTask, delay: Long): Unit = time.timer(rank).schedule(task, delay, MILLISECONDS)
    override def scheduleAtFixedRate(task: TimerTask, delay: Long, period: Long): Unit =
      time.timer(rank).scheduleAtFixedRate(task, delay, period, MILLISECONDS)
  }

  def cancelGroup(dag: DAGScheduler, group: String, futureJobs: Boolean): Unit = dag.cancelJobGroup(group)

  def cancelTag(dag: DAGScheduler, tag: String): Unit = dag.cancelJobsWithTag(tag)

  def isCancellation(error: Throwable): Boolean = error.getMessage.matches("Job \\d+ cancelled .*")

  def mapStatus(at: BlockManagerId, sizes: Array[Long], taskId: Long, checksum: Long): MapStatus = MapStatus(at, sizes, taskId)

  def shuffleOf(parent: RDD[(Int, Int)], partitioner: Partitioner, checksum: Boolean) =
    new ShuffleDependency[Int, Int, Int](parent, partitioner)

  def walkTasksInOrder(manager: TaskSetManager): Unit = {
    // So large that ids stay in order.
    Reflect.set(manager, "runningTasksSet", new mutable.HashSet[Long] { override def initialSize = 1024 })
    Reflect.set(manager, "taskInfos", new mutable.HashMap[Long, TaskInfo] { override def initialSize = 1024 })
  }
}
