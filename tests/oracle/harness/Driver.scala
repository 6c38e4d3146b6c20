package org.apache.spark.scheduler

import java.nio.ByteBuffer
import java.nio.file.Files
import java.util.Properties

import scala.collection.mutable

import com.fasterxml.jackson.databind.JsonNode

import org.apache.spark._
import org.apache.spark.scheduler.Oracle.Fields
import org.apache.spark.scheduler.cluster.CoarseGrainedClusterMessages._
import org.apache.spark.storage._
import org.apache.spark.util.{CallSite, SerializableBuffer, ThreadUtils}

/** Plays one script: everything that the driver takes up, in order. Each decision is a line of the transcript. */
class Driver(context: SparkContext, script: JsonNode) {
  private val time = new VirtualTime
  private val transcript = mutable.Buffer[String]()
  private def say(line: String): Unit = transcript += s"${time.now} $line"

  private val poolsFile = script.maybe("pools").map(Files.writeString(Files.createTempFile("pools", ".xml"), _))
  private val settings = script.pairs("conf") ++ poolsFile.map("spark.scheduler.allocation.file" -> _.toUri.toString)
  context.conf.setAll(settings).setMaster("spark://localhost:1") // never contacted: it only switches local mode off
  resource.ResourceProfile.clearDefaultProfile() // it caches the cores and cpus of the last script
  Reflect.set(context, "_resourceProfileManager", new NumberedProfiles(context.conf))

  private val bus = new Listeners(context.conf, say)
  private val executorIds = script.list("executors").map(_.asText)
  private val parts = new Components(context, time, bus, script.pairs("racks"), executorIds, say)
  import parts.{dag, driver, endpoint, coarseBackend, queues, scheduler}
  private val lineage = new Lineage(context, script.list("rdds"), script.list("profiles"))
  private val hosts = mutable.Map[String, String]()
  private val launched = mutable.Map[Long, TaskDescription]()
  private val serializer = context.env.closureSerializer.newInstance()

  def play(): Seq[String] = {
    try {
      parts.start()
      for (step <- script.list("steps")) {
        time.advance(step.long("time"), step.int("rank")) { rank =>
          if (rank == Rank.Revive) queues.next("backend", "ReviveOffers")
          queues.rest()
        }
        parts.resultThreadWins = step.has("result_thread_wins") && step.flag("result_thread_wins")
        take(step)
      }
    } catch {
      case error: OutOfStep => say(s"queue ${error.getMessage}")
      case error: Throwable => say(s"crash $error at ${error.getStackTrace.filter(_.getClassName.startsWith("org.apache.spark")).take(4).mkString(" < ")}")
    }
    settings.keys.foreach(context.conf.remove)
    poolsFile.foreach(Files.delete)
    transcript.toSeq
  }

  private def take(step: JsonNode): Unit = step.text("do") match {
    case "rest" => queues.rest(step.list("stalled").map(queue).toSet)
    case "timer" => time.fireOneShot()
    case "next" =>
      val subject = step.maybe("task_id").orElse(step.maybe("executor_id"))
      queues.next(queue(step), (step.text("message") +: subject.toSeq).mkString(" "))
    case "JobSubmitted" | "MapStageSubmitted" => submit(step)
    case "JobCancelled" => queues.arrive(dag.cancelJob(step.int("job_id"), None))
    case "StageCancelled" => queues.arrive(dag.cancelStage(step.int("stage_id"), None))
    case "JobGroupCancelled" => queues.arrive(Version.cancelGroup(dag, step.text("group"), step.flag("cancel_future_jobs")))
    case "JobTagCancelled" => queues.arrive(Version.cancelTag(dag, step.text("tag")))
    case "KillTaskAttempt" => dag.killTaskAttempt(step.long("task_id"), true, "killed")
    case "RegisterExecutor" => register(step.text("executor_id"), step.text("host"), step.int("cores"), step.int("profile"))
    case "LaunchedExecutor" => endpoint.receive(LaunchedExecutor(step.text("executor_id")))
    case "StatusUpdate" => report(step)
    case "RemoveExecutor" => endpoint.receive(RemoveExecutor(step.text("executor_id"), lossReason(step.get("reason"))))
    case "RemoveWorker" => endpoint.receive(RemoveWorker("worker", step.text("host"), "lost"))
    case "DisableExecutor" => Reflect.call(endpoint, "disableExecutor", step.text("executor_id"))
    case "KillExecutors" => coarseBackend.killExecutors(ids(step), false, step.flag("count_failures"), step.flag("force"))
    case "DecommissionExecutors" =>
      val notices = ids(step).map(_ -> ExecutorDecommissionInfo("notice", step.maybe("worker_host"))).toArray
      coarseBackend.decommissionExecutors(notices, false, false)
    case "SparkListenerBlockUpdated" =>
      val (block, holder) = (RDDBlockId(step.int("rdd_id"), step.int("partition")), blockManager(step))
      parts.cached(block) = parts.cached.getOrElse(block, Nil) :+ holder
      bus.post(SparkListenerBlockUpdated(BlockUpdatedInfo(holder, block, StorageLevel.MEMORY_ONLY, 1, 0)))
    case "MapOutputMoved" =>
      val shuffle = step.int("shuffle_id")
      val mapId = parts.tracker.shuffleStatuses(shuffle).mapStatuses(step.int("map_index")).mapId
      parts.tracker.updateMapOutput(shuffle, mapId, blockManager(step))
      val block = ShuffleDataBlockId(shuffle, mapId, 0)
      bus.post(SparkListenerBlockUpdated(BlockUpdatedInfo(blockManager(step), block, StorageLevel.DISK_ONLY, 0, 1)))
    case "AskPermissionToCommitOutput" =>
      val granted = context.env.outputCommitCoordinator.handleAskPermissionToCommit(
        step.int("stage_id"), step.int("stage_attempt"), step.int("partition"), step.int("attempt"))
      say(s"commit ${step.long("task_id")} $granted")
  }

  private def ids(step: JsonNode) = step.list("executor_ids").map(_.asText)

  private def blockManager(of: JsonNode) = BlockManagerId(of.text("executor_id"), hosts(of.text("executor_id")), 1)

  private def queue(of: JsonNode) = (of.text("queue") +: of.maybe("lane").toSeq).mkString(" ")

  private def submit(step: JsonNode): Unit = {
    val (job, given, properties) = (step.int("job_id"), step.get("properties"), new Properties)
    given.maybe("pool").foreach(properties.put("spark.scheduler.pool", _))
    given.maybe("group").foreach(properties.put("spark.jobGroup.id", _))
    properties.put("spark.job.tags", given.list("tags").map(_.asText).mkString(","))
    properties.put("spark.job.interruptOnCancel", given.flag("interrupt_on_cancel").toString)
    dag.nextJobId.set(job)
    val site = CallSite("", "")
    val waiter = queues.arrive {
      if (step.has("shuffle")) dag.submitMapStage(lineage.shuffles(step.int("shuffle")), _ => (), site, properties)
      else {
        val partitions = step.list("partitions").map(_.asInt)
        dag.submitJob(lineage.rdds(step.int("rdd")), NoFunction, partitions, site, (_: Int, _: Int) => (), properties)
      }
    }
    waiter.completionFuture.onComplete { outcome =>
      val cancelled = outcome.failed.toOption.exists(Version.isCancellation)
      say(s"caller $job ${if (outcome.isSuccess) "succeeded" else if (cancelled) "cancelled" else "failed"}")
    }(ThreadUtils.sameThread)
  }

  private def register(id: String, host: String, cores: Int, profile: Int): Unit = {
    hosts(id) = host
    val executor = new parts.Ref(id, {
      case LaunchTask(data) =>
        val task = TaskDescription.decode(data.value)
        val manager = scheduler.taskIdToTaskSetManager.get(task.taskId)
        val info = manager.taskInfos(task.taskId)
        launched(task.taskId) = task
        say(s"executor $id launch ${task.taskId} stage=${manager.taskSet.id} partition=${task.partitionId} " +
          s"attempt=${task.attemptNumber} ${info.taskLocality} speculative=${info.speculative} epoch=${manager.epoch}")
      case kill: KillTask => say(s"executor $id kill ${kill.taskId} interrupt=${kill.interruptThread}")
      case DecommissionExecutor => say(s"decommission $id")
      case _ =>
    })
    val devices = context.resourceProfileManager.resourceProfileFromId(profile).executorResources.get("gpu").map { request =>
      "gpu" -> new resource.ResourceInformation("gpu", Array.tabulate(request.amount.toInt)(_.toString))
    }
    val registration = RegisterExecutor(id, executor, host, cores, Map.empty, Map.empty, devices.toMap, profile)
    driver.ask[Boolean](registration)
  }

  private def report(step: JsonNode): Unit = {
    val (executor, task) = (step.text("executor_id"), launched(step.long("task_id")))
    val data: ByteBuffer = step.text("state") match {
      case "RUNNING" => ByteBuffer.allocate(0)
      case "FINISHED" =>
        val value: Any =
          if (!step.has("sizes")) 0
          else Version.mapStatus(blockManager(step), step.list("sizes").map(_.asLong).toArray, task.taskId, step.long("checksum"))
        serializer.serialize(new DirectTaskResult[Any](context.env.serializer.newInstance().serialize(value), Nil, Array[Long]()))
      case _ => serializer.serialize(endReason(step.get("reason")))
    }
    val state = TaskState.withName(step.text("state"))
    val update = new StatusUpdate(executor, task.taskId, state, new SerializableBuffer(data), task.cpus, task.resources)
    parts.reporting = Some(task)
    endpoint.receive(update)
    parts.reporting = None
  }

  private def endReason(reason: JsonNode): TaskFailedReason = reason.text("is") match {
    case "TaskKilled" => TaskKilled("killed")
    case "TaskCommitDenied" => TaskCommitDenied(0, 0, 0)
    case "ExceptionFailure" =>
      val thrown = if (reason.flag("fatal")) "java.io.NotSerializableException" else "Thrown"
      ExceptionFailure(thrown, "thrown", Array(), "thrown", None)
    case "FetchFailed" =>
      val source = reason.maybe("executor_id").map(_ => blockManager(reason)).orNull
      FetchFailed(source, reason.int("shuffle_id"), 0L, reason.int("map_index"), 0, "unreachable")
  }

  private def lossReason(reason: JsonNode): ExecutorLossReason = reason.text("is") match {
    case "ExecutorKilled" => ExecutorKilled
    case "ExecutorExited" => ExecutorExited(1, reason.flag("caused_by_app"), "exited")
    case "ExecutorProcessLost" => ExecutorProcessLost("lost", reason.maybe("worker_host"), reason.flag("caused_by_app"))
  }
}

/** Spark numbers profiles across the whole JVM. This numbers a script's from 1, as they are added. */
class NumberedProfiles(conf: SparkConf) extends resource.ResourceProfileManager(conf, new LiveListenerBus(conf)) {
  override def addResourceProfile(profile: resource.ResourceProfile): Unit = {
    val known = Reflect.get[mutable.Map[Int, resource.ResourceProfile]](this, "resourceProfileIdToResourceProfile")
    if (!known.values.exists(_ eq profile)) profile.setResourceProfileId(known.size)
    super.addResourceProfile(profile)
  }
}

/** A listener bus that delivers at once, and puts each event into the transcript. */
class Listeners(conf: SparkConf, say: String => Unit) extends LiveListenerBus(conf) {
  private val subscribers = new SparkListenerBus {}
  private val endedJobs = mutable.Set[Int]()

  override def addToManagementQueue(listener: SparkListenerInterface): Unit = subscribers.addListener(listener)

  override def post(event: SparkListenerEvent): Unit = {
    describe.lift(event).foreach(text => say(s"event ${event.getClass.getSimpleName.stripPrefix("SparkListener")} $text"))
    subscribers.postToAll(event)
  }

  private def attempt(stage: StageInfo) = s"${stage.stageId}.${stage.attemptNumber()}"

  private val describe: PartialFunction[SparkListenerEvent, String] = {
    case e: SparkListenerJobStart =>
      val stages = e.stageInfos.sortBy(_.stageId).map(s => s"${s.stageId}:${s.shuffleDepId.getOrElse("result")}")
      s"${e.jobId} ${stages.mkString(",")}"
    // Spark ends a map-stage job twice if its outputs are all there already (DAG-23). The model does so once.
    case e: SparkListenerJobEnd if endedJobs.add(e.jobId) => s"${e.jobId} ${e.jobResult == JobSucceeded}"
    case e: SparkListenerStageSubmitted => s"${attempt(e.stageInfo)} tasks=${e.stageInfo.numTasks} profile=${e.stageInfo.resourceProfileId}"
    case e: SparkListenerStageCompleted => s"${attempt(e.stageInfo)} ${e.stageInfo.failureReason.isEmpty}"
    case e: SparkListenerTaskStart => s"${e.taskInfo.taskId}"
    case e: SparkListenerTaskEnd =>
      val counts = e.reason match {
        case failure: TaskFailedReason if failure != Resubmitted => failure.countTowardsTaskFailures
        case _ => false
      }
      s"${e.taskInfo.taskId} ${e.reason.getClass.getSimpleName.stripSuffix("$")} counts=$counts"
    case e: SparkListenerSpeculativeTaskSubmitted => s"${e.stageId}.${e.stageAttemptId} ${e.taskIndex}"
    case e: SparkListenerUnschedulableTaskSetAdded => s"${e.stageId}.${e.stageAttemptId}"
    case e: SparkListenerUnschedulableTaskSetRemoved => s"${e.stageId}.${e.stageAttemptId}"
    case e: SparkListenerExecutorExcludedForStage => s"${e.stageId}.${e.stageAttemptId} ${e.executorId}"
    case e: SparkListenerNodeExcludedForStage => s"${e.stageId}.${e.stageAttemptId} ${e.hostId}"
    case e: SparkListenerExecutorAdded => e.executorId
    case e: SparkListenerExecutorRemoved => e.executorId
    case e: SparkListenerExecutorExcluded => e.executorId
    case e: SparkListenerExecutorUnexcluded => e.executorId
    case e: SparkListenerNodeExcluded => e.hostId
    case e: SparkListenerNodeUnexcluded => e.hostId
  }
}
