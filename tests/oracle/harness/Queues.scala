package org.apache.spark.scheduler

import scala.collection.mutable

import org.apache.spark.scheduler.cluster.CoarseGrainedClusterMessages.KillTask

/** Stands in for the threads behind the driver's queues. Spark fills them, and the script says which moves next. */
class Queues {
  private val queues = mutable.Map[String, mutable.Queue[(String, () => Unit)]]()
  private var stalled = Set[String]()
  private var arriving = false

  def post(queue: String, label: String)(handle: => Unit): Unit =
    if (arriving) {
      arriving = false
      handle
    } else queues.getOrElseUpdate(queue, mutable.Queue()).enqueue(label -> (() => handle))

  /** What this sends comes from outside, so it may have joined its queue at any time. Its turn is now. */
  def arrive[T](send: => T): T = {
    arriving = true
    try send finally arriving = false
  }

  def next(queue: String, expected: String): Unit = {
    val waiting = awaitingUs(queue)
    val head = waiting.headOption.fold("nothing")(_._1)
    if (head != expected) throw new OutOfStep(s"$queue has $head at its head, and ours has $expected")
    waiting.dequeue()._2()
  }

  /** Our driver has nothing to do, apart from what waits in these queues. Nor may Spark. */
  def rest(stalledNow: Set[String] = stalled): Unit = {
    stalled = stalledNow
    for (queue <- queues.keys.toList if !stalled(queue); (label, _) <- awaitingUs(queue).headOption) {
      throw new OutOfStep(s"$queue has $label at its head, and ours is empty")
    }
  }

  /** The model sends no StageFailed, as the stage is always forgotten by then. If it mattered, that would show. */
  private def awaitingUs(queue: String) = {
    val waiting = queues.getOrElse(queue, mutable.Queue())
    while (waiting.headOption.exists(_._1 == "StageFailed")) waiting.dequeue()._2()
    waiting
  }
}

class OutOfStep(message: String) extends Exception(message)

object Queues {
  /** A message's name, with the task or else the executor that it is about. */
  def label(message: Any): String = message.getClass.getSimpleName.stripSuffix("$") + (message match {
    case event: BeginEvent => s" ${event.taskInfo.taskId}"
    case event: CompletionEvent => s" ${event.taskInfo.taskId}"
    case kill: KillTask => s" ${kill.taskId}"
    case added: ExecutorAdded => s" ${added.execId}"
    case lost: ExecutorLost => s" ${lost.execId}"
    case _ => ""
  })
}
