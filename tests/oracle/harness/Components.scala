package org.apache.spark.scheduler

import scala.collection.mutable
import scala.concurrent.{Future, Promise}
import scala.reflect.ClassTag

import org.apache.spark._
import org.apache.spark.rdd.RDD
import org.apache.spark.resource.ResourceProfile
import org.apache.spark.rpc._
import org.apache.spark.scheduler.cluster.CoarseGrainedSchedulerBackend
import org.apache.spark.shuffle.sort.io.LocalDiskShuffleDriverComponents
import org.apache.spark.storage._

/**
 * Spark's own scheduler classes, on virtual time. Only threads, RPC and block locations are replaced, and the
 * orders that Spark leaves to chance are pinned: offers, sibling shuffles, and walks over hash sets.
 */
class Components(
    context: SparkContext,
    val time: VirtualTime,
    bus: LiveListenerBus,
    racks: Map[String, String],
    offerPositions: Seq[String],
    say: String => Unit) {

  private val conf = context.conf

  val queues = new Queues
  // Whether what is put on a result thread runs before the handler that put it there goes on.
  var resultThreadWins = false
  var reporting: Option[TaskDescription] = None

  val tracker = context.env.mapOutputTracker.asInstanceOf[MapOutputTrackerMaster]
  tracker.shuffleStatuses.clear()
  Reflect.set(tracker, "epoch", 0L)
  Reflect.set(tracker, "shuffleLocalityEnabled", conf.getBoolean("spark.shuffle.reduceLocality.enabled", true))
  Reflect.get[mutable.Map[_, _]](context.env.outputCommitCoordinator, "stageStates").clear()
  Reflect.set(context, "_listenerBus", bus)

  val cached = mutable.Map[BlockId, Seq[BlockManagerId]]()
  private val blocks = new BlockManagerMaster(null, null, conf, true) {
    override def getLocations(ids: Array[BlockId]) = ids.toIndexedSeq.map(cached.getOrElse(_, Nil))
    override def removeExecutorAsync(id: String): Unit = for ((block, at) <- cached.toList) cached(block) = at.filter(_.executorId != id)
    override def removeExecutor(id: String): Unit = removeExecutorAsync(id)
    override def decommissionBlockManagers(ids: Seq[String]): Unit = ()
  }
  private val shuffleService = conf.getBoolean("spark.shuffle.service.enabled", false)
  Reflect.set(context.env.blockManager, "master", blocks)
  Reflect.set(context.env.blockManager, "externalShuffleServiceEnabled", shuffleService)
  private val reliable = conf.contains("spark.shuffle.sort.io.plugin.class")
  Reflect.set(context, "_shuffleDriverComponents", new LocalDiskShuffleDriverComponents {
    override def supportsReliableStorage() = reliable
  })

  private val maxFailures = conf.getInt("spark.task.maxFailures", 4)
  val scheduler: TaskSchedulerImpl = new TaskSchedulerImpl(context, maxFailures, false, time.clock) {
    override lazy val healthTrackerOpt =
      if (HealthTracker.isExcludeOnFailureEnabled(conf)) Some(new HealthTracker(bus, conf, Some(coarseBackend), time.clock)) else None

    override def getRacksForHosts(hosts: Seq[String]) = hosts.map(racks.get)

    override def shuffleOffers(offers: IndexedSeq[WorkerOffer]) = offers.sortBy { offer =>
      val position = offerPositions.indexOf(offer.executorId) + 1
      (position * (nextTaskId.get % 66 + 1) % 67, position)
    }

    override def createTaskSetManager(taskSet: TaskSet, maxFailures: Int) = {
      val manager = super.createTaskSetManager(taskSet, maxFailures)
      Version.walkTasksInOrder(manager)
      manager
    }
  }
  Reflect.set(scheduler, "speculationScheduler", time.timer(Rank.Speculation))
  Reflect.set(scheduler, "abortTimer", Version.timer(time, Rank.OneShot))
  Reflect.set(scheduler, "starvationTimer", Version.timer(new VirtualTime, 0)) // it only logs

  scheduler.taskResultGetter = new TaskResultGetter(context.env, scheduler) {
    override val getTaskResultExecutor = new java.util.concurrent.ScheduledThreadPoolExecutor(0) {
      override def execute(work: Runnable): Unit = reporting match {
        case _ if resultThreadWins => work.run()
        case Some(task) => queues.post(s"results ${task.executorId}", s"CompletionEvent ${task.taskId}")(work.run())
        case None => queues.post("results", "NotifyPartitionCompletion")(work.run())
      }
    }
  }

  class Ref(val name: String, receive: Any => Unit, answer: (Any, RpcCallContext) => Unit = null)
      extends RpcEndpointRef(conf) {
    def address = RpcAddress(name, 1)
    def send(message: Any): Unit = receive(message)
    def ask[T: ClassTag](message: Any, timeout: RpcTimeout): Future[T] = {
      val promise = Promise[T]()
      answer(message, new RpcCallContext {
        def reply(response: Any): Unit = promise.success(response.asInstanceOf[T])
        def sendFailure(error: Throwable): Unit = promise.failure(error)
        def senderAddress = null
      })
      promise.future
    }
  }

  var endpoint: RpcEndpoint = _
  var driver: Ref = _
  private val rpc = new RpcEnv(conf) {
    def setupEndpoint(name: String, created: RpcEndpoint) = {
      endpoint = created
      val send = (message: Any) => queues.post("backend", Queues.label(message))(created.receive(message))
      driver = new Ref(name, send, (m, c) => created.receiveAndReply(c)(m))
      driver
    }
    def endpointRef(of: RpcEndpoint) = driver
    def deserialize[T](action: () => T) = action()
    def stop(ref: RpcEndpointRef): Unit = ()
    def shutdown(): Unit = ()
    def awaitTermination(): Unit = ()
    def address = null
    def asyncSetupEndpointRefByURI(uri: String) = null
    def fileServer = null
    def openChannel(uri: String) = null
  }

  val coarseBackend: CoarseGrainedSchedulerBackend = new CoarseGrainedSchedulerBackend(scheduler, rpc) {
    private val targets = mutable.Map(0 -> -1).withDefaultValue(0)

    override def doKillExecutors(ids: Seq[String]) = {
      if (ids.nonEmpty) say(s"manager kill ${ids.sorted.mkString(",")}")
      Future.successful(true)
    }

    override def doRequestTotalExecutors(totals: Map[ResourceProfile, Int]) = {
      val dynamic = conf.getBoolean("spark.dynamicAllocation.enabled", false)
      for ((profile, total) <- totals.toSeq.sortBy(_._1.id) if dynamic && total != targets(profile.id)) {
        targets(profile.id) = total
        say(s"manager target $total profile=${profile.id}")
      }
      Future.successful(true)
    }
  }
  Reflect.set(coarseBackend, "reviveThread", time.timer(Rank.Revive))
  scheduler.barrierCoordinator = endpoint // so that none is registered with the real RPC environment
  scheduler.initialize(coarseBackend)
  context.taskScheduler = scheduler
  Reflect.set(context, "_schedulerBackend", coarseBackend)

  val dag = new DAGScheduler(context, scheduler, bus, tracker, blocks, context.env, time.clock) {
    override def getShuffleDependenciesAndResourceProfiles(rdd: RDD[_]) = {
      // With all identity hashes equal, a set keeps the order of insertion.
      val (shuffles, profiles) = super.getShuffleDependenciesAndResourceProfiles(rdd)
      (mutable.HashSet[ShuffleDependency[_, _, _]](shuffles.toSeq.sortBy(_.shuffleId): _*), profiles)
    }
  }
  dag.eventProcessLoop.stop()
  dag.setEventProcessLoop(new DAGSchedulerEventProcessLoop(dag) {
    override def post(event: DAGSchedulerEvent): Unit = queues.post("dag", Queues.label(event))(onReceive(event))
  })
  Reflect.set(dag, "messageScheduler", time.timer(Rank.OneShot))
  context.dagScheduler = dag

  def start(): Unit = {
    endpoint.onStart()
    scheduler.start()
    if (conf.getBoolean("spark.dynamicAllocation.enabled", false)) {
      val manager = new ExecutorAllocationManager(coarseBackend, bus, conf, None, time.clock, context.resourceProfileManager, reliable)
      Reflect.set(manager, "executor", time.timer(Rank.Allocation))
      manager.start()
    }
  }
}
