// Makes calls through exported Ktor set-ups. builds.py describes the arguments and the output.
import io.ktor.client.HttpClient
import io.ktor.client.HttpClientConfig
import io.ktor.client.engine.okhttp.OkHttp
import io.ktor.client.plugins.HttpRequestRetry
import io.ktor.client.request.header
import io.ktor.client.request.request
import io.ktor.client.request.setBody
import io.ktor.http.HttpMethod
import java.net.InetAddress
import java.net.ServerSocket
import kotlinx.coroutines.delay
import kotlinx.coroutines.launch
import kotlinx.coroutines.runBlocking
import okhttp3.Protocol

fun main(jobs: Array<String>) {
    if (jobs[0] == "serve") serve(jobs[1], jobs[2])
    runBlocking { jobs.forEachIndexed { number, job -> launch { play(number, job.split(" ")) } } }
    System.exit(0) // OkHttp's idle threads would keep the process for a minute
}

fun serve(index: String, method: String): Nothing {
    val listener = ServerSocket(0, 1, InetAddress.getLoopbackAddress())
    println(listener.localPort)
    while (true) listener.accept().use { asker ->
        val url = asker.getInputStream().bufferedReader().readLine()
        runBlocking { play(0, listOf(index, "$method=$url")) }
    }
}

suspend fun play(number: Int, words: List<String>) {
    val waits = mutableListOf<Long>()
    val client = HttpClient(OkHttp) {
        Class.forName("retrylab.p${words[0]}.RetryPolicyKt")
            .getMethod("installRetryPolicy", HttpClientConfig::class.java).invoke(null, this)
        install(HttpRequestRetry) { delay { waits += it; kotlinx.coroutines.delay(it) } }
        if ("use=h2c" in words) engine { config { protocols(listOf(Protocol.H2_PRIOR_KNOWLEDGE)) } }
    }
    for ((verb, value) in words.drop(1).map { it.split("=", limit = 2) }) {
        if (verb == "pause") delay(value.toLong())
        if (verb != verb.uppercase()) continue
        waits.clear()
        val result = runCatching {
            client.request(value) {
                method = HttpMethod(verb.removePrefix("KEYED_"))
                if (method == HttpMethod.Post) setBody("order")
                if (verb.startsWith("KEYED_")) header("Idempotency-Key", "typed")
            }.status.value
        }.getOrDefault("\"error\"")
        println("""{"job": $number, "result": $result, "waits": $waits}""")
    }
}
