package retrylab

import io.ktor.client.HttpClient
import io.ktor.client.engine.mock.MockEngine
import io.ktor.client.engine.mock.respond
import io.ktor.client.request.header
import io.ktor.client.request.request
import io.ktor.client.request.setBody
import io.ktor.client.statement.bodyAsBytes
import io.ktor.http.HttpMethod
import io.ktor.http.HttpStatusCode
import io.ktor.http.headersOf
import io.ktor.utils.io.ByteReadChannel

private fun HttpClient.asClient(): Client = { name, url, fields ->
    request(url) {
        method = HttpMethod(name)
        fields.forEach { (field, value) -> header(field, value) }
        if (name == "POST") setBody(ByteReadChannel(BODY))
    }.bodyAsBytes().decodeToString()
}

fun scriptedClient(play: Play, clock: VirtualClock): Client = HttpClient(MockEngine) {
    followRedirects = false
    engine {
        dispatcher = clock.dispatcher
        addHandler { request ->
            val attempt = runningAttempts.getValue(request.headers[ATTEMPT_HEADER]!!)
            val key = request.headers[play.retrier.policy.keyHeader]
            val answer = play.answer(request.url.encodedPath, key, attempt)
            val headers = answer.headers.map { it.key to listOf(it.value) }
            respond(answer.body, HttpStatusCode(answer.status, ""), headersOf(*headers.toTypedArray()))
        }
    }
    installRetryPolicy(play.retrier)
}.asClient()

@Suppress("UNUSED_PARAMETER")
fun wireClient(play: Play, mode: String): Client = retryingHttpClient(play.retrier) {
    if (!play.case.getBoolean("follow_redirects")) followRedirects = false
    engine { config { dns(FakeDns) } }
}.asClient()
