// An app's code, written against the released Kotlin export. It has to keep compiling.
package app

import java.io.IOException
import retrylab.*

val byPosition = RetryPolicy(
    "Mine", 3, Backoff.EXPONENTIAL, 1000.0, 2.0, 30000.0, Jitter.Scale(0.5, 1.5), setOf(503), setOf(ErrorKind.RESET),
    RetryAfter(30000.0, Combine.MAX), UnsafeMethods.NEVER, "Idempotency-Key", 10000.0, null,
    BreakerSettings(3, null, 30000.0, 1, Counts.CALLS), BudgetSettings(10.0, 0.1), WhenOffline.RETRY, WhenBackgrounded.CANCEL,
)

val clock = object : RetryClock() {
    override fun nowMs() = 0.0
}

val retriers = listOf(
    Retrier(),
    Retrier(byPosition, clock, { 0.5 }) { println(describe(it)) },
    Retrier(policy = exportedPolicy.copy(maxRetries = 1, jitter = Jitter.Add(maxMs = 5.0)), log = ::println),
)

suspend fun use(retrier: Retrier): String {
    retrier.online.value = true
    retrier.foreground.value = true
    val send: suspend (Attempt) -> Reply<String> = { Reply("${it.number} ${it.headers}", 200, "1") }
    retrier.call("GET", "orders", send)
    retrier.call("GET", send = send)
    retrier.call(method = "GET", label = "orders") { Reply(value = 1, status = 200, retryAfter = null) }
    val result: CallResult<String> = retrier.call("POST") { attempt ->
        attempt.sent = true
        send(Attempt(attempt.number, attempt.headers))
    }
    val cause: IOException? = result.cause
    return try {
        "${result.valueOrThrow()} ${result.reply?.retryAfter} $cause ${retrier.policy.name} ${retrier.breakerState}"
    } catch (error: RetryException) {
        "${error.outcome} ${error.reason} ${error.error}"
    }
}

// A `when` with no `else` stops compiling if a case is added.
fun describe(event: RetryEvent): Any? = when (event) {
    is RetryEvent.AttemptEnded -> when (event.error) {
        ErrorKind.OFFLINE, ErrorKind.DNS, ErrorKind.CONNECT, ErrorKind.TLS, ErrorKind.TIMEOUT, ErrorKind.RESET -> event.sent
        null -> with(event) { RetryEvent.AttemptEnded(label, number, startMs, endMs, status, error, sent, waitMs) }
    }
    is RetryEvent.CallEnded -> when (event.outcome) {
        Outcome.SUCCESS, Outcome.REJECTED, Outcome.CANCELLED -> event.label
        Outcome.FAILED -> when (event.reason) {
            Reason.NOT_RETRYABLE, Reason.UNSAFE, Reason.EXHAUSTED, Reason.RETRY_AFTER, Reason.BUDGET, Reason.DEADLINE, null -> 1
        }
    }
    is RetryEvent.BreakerChanged -> {
        val (state, atMs) = event
        when (state) { BreakerState.CLOSED, BreakerState.OPEN, BreakerState.HALF_OPEN -> atMs }
    }
}

fun describe(policy: RetryPolicy) = listOf(
    when (policy.backoff) { Backoff.FIXED, Backoff.INCREMENTAL, Backoff.EXPONENTIAL -> policy.baseDelayMs },
    when (policy.jitter) { is Jitter.Scale, is Jitter.Add, Jitter.Decorrelated, null -> policy.maxDelayMs },
)
