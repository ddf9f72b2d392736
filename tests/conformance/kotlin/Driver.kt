// Runs the exported code. The file beside this one that is named after the target gives
// `scriptedClient` and `wireClient`, whose MODE says how the app uses the export.
//
//     scripted                           plays cases from standard input, and prints their events
//     wire MODE                          the same, over sockets
//     threads MODE                       plays one case, and prints how many threads its waits hold
//     serve MODE POLICY_FILE METHOD      prints a port, and calls each URL that is sent to it as a line
//
// It honours RETRYLAB_CA and HTTPS_PROXY.
package retrylab

import java.io.File
import java.io.IOException
import java.net.ConnectException
import java.net.InetAddress
import java.net.ServerSocket
import java.net.SocketException
import java.net.SocketTimeoutException
import java.net.URI
import java.net.UnknownHostException
import java.security.KeyStore
import java.security.cert.CertificateFactory
import java.time.Instant
import java.util.Base64
import java.util.Collections
import java.util.TreeMap
import javax.net.ssl.SSLHandshakeException
import kotlin.coroutines.CoroutineContext
import kotlin.coroutines.resume
import kotlin.system.exitProcess
import kotlinx.coroutines.CoroutineDispatcher
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.Job
import kotlinx.coroutines.delay
import kotlinx.coroutines.joinAll
import kotlinx.coroutines.launch
import kotlinx.coroutines.runBlocking
import kotlinx.coroutines.suspendCancellableCoroutine
import org.json.JSONArray
import org.json.JSONObject

const val BODY = """{"amount": 12}"""

/** Makes one call, and gives the body of its response. */
typealias Client = suspend (method: String, url: String, headers: Map<String, String>) -> String

fun JSONObject.objects(name: String) = getJSONArray(name).map { it as JSONObject }
fun JSONObject.text(name: String): String? = if (isNull(name)) null else getString(name)

class ScriptedAnswer(val status: Int, val headers: Map<String, String>, val body: ByteArray)

/** Runs everything on one thread, and jumps to the next timer when nothing is left to run. */
class VirtualClock(private val epochMs: Long) : RetryClock() {
    private var now = 0.0
    private val ready = ArrayDeque<Runnable>()
    private val timers = TreeMap<Double, ArrayDeque<() -> Unit>>()

    val dispatcher = object : CoroutineDispatcher() {
        override fun dispatch(context: CoroutineContext, block: Runnable) = ready.addLast(block)
    }

    override fun nowMs() = now
    override fun date(): Instant = Instant.ofEpochMilli(epochMs + now.toLong())
    override suspend fun sleepUntil(ms: Double) = suspendCancellableCoroutine { sleeper ->
        timers.getOrPut(maxOf(ms, now), ::ArrayDeque).addLast { sleeper.resume(Unit) }
    }

    fun runUntil(endMs: Double) {
        while (true) {
            while (ready.isNotEmpty()) ready.removeFirst().run()
            val (atMs, due) = timers.firstEntry()?.takeIf { it.key <= endMs } ?: break
            now = atMs
            val wake = due.removeFirst()
            if (due.isEmpty()) timers.remove(atMs)
            wake()
        }
        now = endMs
    }
}

class Play(val case: JSONObject, private val clock: RetryClock) {
    val events: MutableList<Map<String, Any?>> = Collections.synchronizedList(mutableListOf())
    private val calls = case.objects("calls")
    private val attemptsMade = IntArray(calls.size)
    private val draws = generateSequence { case.getJSONArray("draws") }.flatten().iterator()
    val retrier = Retrier(RetryPolicy.fromJson(case.getString("policy")), clock, { (draws.next() as Number).toDouble() }, ::log)

    private fun log(event: RetryEvent) {
        events += when (event) {
            is RetryEvent.AttemptEnded -> with(event) {
                mapOf(
                    "type" to "attempt", "label" to label, "number" to number, "start_ms" to startMs,
                    "end_ms" to endMs, "status" to status, "error" to error, "sent" to sent, "wait_ms" to waitMs,
                    "failed_body" to failedBody,
                )
            }
            is RetryEvent.CallEnded -> with(event) {
                mapOf("type" to "call", "label" to label, "outcome" to outcome, "reason" to reason, "end_ms" to clock.nowMs())
            }
            is RetryEvent.BreakerChanged -> with(event) {
                mapOf("type" to "breaker", "state" to state, "at_ms" to atMs, "origin" to origin)
            }
        }
    }

    /** The scripted network. It answers, or throws as a real client would. */
    suspend fun answer(path: String, key: String?, attempt: Attempt): ScriptedAnswer {
        events += mapOf("type" to "request", "label" to path, "key" to key)
        val index = path.substringAfterLast('/').toInt()
        val answers = calls[index].objects("answers")
        val answer = answers[minOf(attemptsMade[index]++, answers.lastIndex)]
        attempt.sent = answer.getBoolean("sent")
        clock.sleepUntil(clock.nowMs() + answer.getDouble("after_ms"))
        throw when (answer.text("error")) {
            null -> return ScriptedAnswer(
                answer.getInt("status"),
                answer.getJSONObject("headers").toMap().mapValues { "${it.value}" },
                Base64.getDecoder().decode(answer.getString("body")),
            )
            "dns" -> UnknownHostException()
            "connect" -> ConnectException()
            "tls" -> SSLHandshakeException("untrusted")
            "timeout" -> SocketTimeoutException()
            else -> SocketException("Connection reset")
        }
    }

    fun count(field: String) = synchronized(events) { events.count { field in it } }

    fun start(scope: CoroutineScope, client: Client): Job = scope.launch {
        events += mapOf("type" to "name", "name" to retrier.policy.name)
        val startMs = clock.nowMs()
        for (step in case.objects("steps")) launch {
            clock.sleepUntil(step.getDouble("at_ms"))
            when (step.getString("hook")) {
                "online" -> retrier.online.value = step.getBoolean("value")
                "foreground" -> retrier.foreground.value = step.getBoolean("value")
                else -> retrier.policy = RetryPolicy.fromJson(step.getString("value"))
            }
        }
        for ((index, call) in calls.withIndex()) {
            val job = launch {
                clock.sleepUntil(startMs + call.getDouble("start_ms"))
                val url = call.getString("url").ifEmpty { "${call.getString("origin")}/$index" }
                val headers = buildMap {
                    call.text("key")?.let { put(retrier.policy.keyHeader, it) }
                    call.text("api_key")?.let { put("X-Api-Key", it) }
                }
                val returned = try {
                    client(call.getString("method"), url, headers)
                } catch (_: IOException) {
                    null
                }
                events += mapOf("type" to "call", "label" to url, "returned" to returned)
            }
            if (!call.isNull("cancel_at_ms")) launch {
                clock.sleepUntil(startMs + call.getDouble("cancel_at_ms"))
                job.cancel()
            }
        }
    }
}

private fun playScripted(case: JSONObject): Play {
    val clock = VirtualClock(case.getLong("epoch_ms"))
    val play = Play(case, clock)
    play.start(CoroutineScope(clock.dispatcher), scriptedClient(play, clock))
    clock.runUntil(case.getDouble("end_ms"))
    play.retrier.breakerState
    return play
}

private suspend fun waitUntil(condition: () -> Boolean) = repeat(1500) { if (!condition()) delay(10) }

private fun playOnTheWire(cases: List<JSONObject>, mode: String) = runBlocking(Dispatchers.IO) {
    val plays = cases.map { Play(it, RetryClock()) }
    val clients = plays.associateWith { wireClient(it, mode) }
    for (group in plays.partition { !it.case.optBoolean("timed") }.toList()) group.map { it.start(this, clients.getValue(it)) }.joinAll()
    // A cancelled call ends on its own thread, a moment after its caller has gone.
    waitUntil { plays.all { it.count("outcome") == it.case.objects("calls").size } }
    plays
}

/** The threads in use once every call waits. The coroutine library's own, and idle ones, do not count. */
private fun countThreads(case: JSONObject, mode: String) = runBlocking {
    fun threads() = Thread.getAllStackTraces().count { (thread, frames) ->
        !thread.name.startsWith("DefaultDispatcher") && frames.none { it.methodName == "getTask" }
    }
    val play = Play(case, RetryClock())
    val before = threads()
    play.start(CoroutineScope(Dispatchers.Default), wireClient(play, mode))
    waitUntil { play.count("wait_ms") == case.objects("calls").size }
    repeat(50) { if (threads() - before > 5) delay(100) }
    mapOf("waiting" to play.count("wait_ms") - play.count("outcome"), "threads" to threads() - before)
}

private fun oneCall(policyFile: String, method: String, url: String): JSONObject {
    val call = mapOf("method" to method, "url" to url, "start_ms" to 0)
    val draws = List(101) { Math.random() }
    val case = mapOf("calls" to listOf(call), "steps" to listOf<Any>(), "draws" to draws, "follow_redirects" to true)
    return JSONObject(case).put("policy", File(policyFile).readText())
}

/** One JVM for many calls, since starting one would take up much of a first attempt's time. */
private fun serve(mode: String, policyFile: String, method: String): Nothing {
    val listener = ServerSocket(0, 1, InetAddress.getLoopbackAddress())
    println(listener.localPort)
    while (true) listener.accept().use { asker ->
        playOnTheWire(listOf(oneCall(policyFile, method, asker.getInputStream().bufferedReader().readLine())), mode)
    }
}

private fun useTheProxyOfTheEnvironment() {
    val ca = System.getenv("RETRYLAB_CA") ?: return
    val store = KeyStore.getInstance("JKS").apply { load(null) }
    store.setCertificateEntry("ca", File(ca).inputStream().use(CertificateFactory.getInstance("X.509")::generateCertificate))
    val file = File.createTempFile("trust", ".jks").apply { deleteOnExit() }
    file.outputStream().use { store.store(it, CharArray(0)) }
    System.setProperty("javax.net.ssl.trustStore", file.path)
    val proxy = URI(System.getenv("HTTPS_PROXY") ?: return)
    System.setProperty("http.nonProxyHosts", "")
    for (scheme in listOf("http", "https")) {
        System.setProperty("$scheme.proxyHost", proxy.host)
        System.setProperty("$scheme.proxyPort", "${proxy.port}")
    }
}

fun main(arguments: Array<String>) {
    fun cases() = JSONArray(System.`in`.reader().readText()).map { it as JSONObject }
    useTheProxyOfTheEnvironment()
    val results = when (arguments[0]) {
        "scripted" -> cases().map { playScripted(it).events }
        "wire" -> playOnTheWire(cases(), arguments[1]).map { it.events }
        "serve" -> serve(arguments[1], arguments[2], arguments[3])
        "threads" -> cases().map { countThreads(it, arguments[1]) }
        else -> error("unknown command ${arguments[0]}")
    }
    System.out.write(JSONArray(results).toString().toByteArray())
    System.out.flush()
    exitProcess(0)
}
