package org.apache.spark.scheduler

import java.util.concurrent.{ScheduledFuture, ScheduledThreadPoolExecutor, TimeUnit}

import scala.collection.mutable

import org.apache.spark.util.ManualClock

/** Stands in for Spark's timer threads. Timers fire by time, then rank. */
class VirtualTime {
  private val origin = 1000000L // Spark takes a time of zero for "unset"
  val clock = new ManualClock(origin)
  private val timers = mutable.TreeMap[(Long, Int, Long), () => Unit]()
  private var scheduled = 0L

  def now: Long = clock.getTimeMillis() - origin

  def timer(rank: Int): ScheduledThreadPoolExecutor = new ScheduledThreadPoolExecutor(0) {
    override def schedule(task: Runnable, delay: Long, unit: TimeUnit): ScheduledFuture[_] = {
      scheduled += 1
      timers((now + unit.toMillis(delay), rank, scheduled)) = () => task.run()
      null
    }

    override def scheduleAtFixedRate(task: Runnable, delay: Long, period: Long, unit: TimeUnit): ScheduledFuture[_] = {
      val repeating: Runnable = () => {
        task.run()
        scheduleAtFixedRate(task, period, period, unit)
      }
      schedule(repeating, delay, unit)
    }

    override def scheduleWithFixedDelay(task: Runnable, delay: Long, period: Long, unit: TimeUnit): ScheduledFuture[_] =
      scheduleAtFixedRate(task, delay, period, unit)
  }

  /** Fires every timer up to this time and rank. Any but the very last is one that the model leaves out. */
  def advance(time: Long, rank: Int)(leftOut: Int => Unit): Unit = {
    while (timers.headOption.exists { case ((due, dueRank, _), _) => due < time || (due == time && dueRank <= rank) }) {
      val (due, dueRank, _) = timers.firstKey
      clock.setTime(origin + due)
      fireFirst()
      if (due != time || dueRank != rank) leftOut(dueRank)
    }
    clock.setTime(origin + time)
  }

  def fireOneShot(): Unit = {
    if (!timers.headOption.exists { case ((due, rank, _), _) => due == now && rank == Rank.OneShot }) {
      throw new OutOfStep("no timer is due, and one of ours is")
    }
    fireFirst()
  }

  private def fireFirst(): Unit = timers.remove(timers.firstKey).get.apply()
}

/** The order of timers within an instant, as the model's `Phase` has it. */
object Rank {
  val OneShot = 4
  val Speculation = 5
  val Revive = 6
  val Allocation = 10
}
