package org.apache.spark.scheduler

import java.util.concurrent.{ScheduledFuture, ScheduledThreadPoolExecutor, TimeUnit}

import scala.collection.mutable

import org.apache.spark.util.ManualClock

/** Stands in for Spark's threads: one queue for what is due now, and timers that fire by time, then rank. */
class VirtualTime {
  private val origin = 1000000L // Spark takes a time of zero for "unset"
  val clock = new ManualClock(origin)
  private val ready = mutable.ArrayDeque[() => Unit]()
  private val timers = mutable.TreeMap[(Long, Int, Long), () => Unit]()
  private var scheduled = 0L

  def now: Long = clock.getTimeMillis() - origin

  /** One of the driver's event queues. While it is held, its events wait in order. */
  class Queue {
    private val held = mutable.Buffer[() => Unit]()
    private var holds = 0

    def isHeld: Boolean = holds > 0
    def hold(): Unit = holds += 1
    def run(event: => Unit): Unit = if (isHeld) held += (() => event) else event
    def post(event: => Unit): Unit = ready += (() => run(event))

    def release(): Unit = {
      holds -= 1
      if (!isHeld) {
        ready.prependAll(held)
        held.clear()
      }
    }
  }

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

  def drain(): Unit = while (ready.nonEmpty) ready.removeHead()()

  /** Fires every timer up to this time and rank, each playing out before the next. */
  def advance(time: Long, rank: Int): Unit = {
    while (timers.headOption.exists { case ((due, dueRank, _), _) => due < time || (due == time && dueRank <= rank) }) {
      val (key, fire) = timers.head
      timers -= key
      clock.setTime(origin + key._1)
      fire()
      drain()
    }
    clock.setTime(origin + time)
  }
}
