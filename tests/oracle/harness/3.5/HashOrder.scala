package org.apache.spark.scheduler

import javassist.ClassPool

/**
 * Scala 2.12 scrambles hash codes, and Spark makes many of its sets where nothing can replace them. So this writes
 * copies of the two hash tables that choose buckets as Scala 2.13 does. Only the order of a walk changes.
 */
object HashOrder {
  def main(arguments: Array[String]): Unit = {
    val spread = "($1 ^ $1 >>> 16)"
    for ((table, bucket) <- Seq("HashSet" -> spread, "HashMap" -> s"~$spread")) { // a map is walked backwards
      val copy = ClassPool.getDefault.get(s"scala.collection.mutable.$table")
      copy.getDeclaredMethod("index").setBody(s"return $bucket & (table().length - 1);")
      copy.writeFile(arguments(0))
    }
  }
}
