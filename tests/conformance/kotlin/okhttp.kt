package retrylab

import java.io.IOException
import java.nio.file.Files
import kotlin.coroutines.resumeWithException
import kotlinx.coroutines.CoroutineScope
import kotlinx.coroutines.Dispatchers
import kotlinx.coroutines.Job
import kotlinx.coroutines.launch
import kotlinx.coroutines.suspendCancellableCoroutine
import kotlinx.coroutines.withContext
import okhttp3.Cache
import okhttp3.Call
import okhttp3.Callback
import okhttp3.Dispatcher
import okhttp3.EventListener
import okhttp3.Headers.Companion.toHeaders
import okhttp3.OkHttpClient
import okhttp3.Protocol
import okhttp3.Request
import okhttp3.RequestBody
import okhttp3.Response
import okhttp3.ResponseBody
import okhttp3.ResponseBody.Companion.toResponseBody
import okio.Buffer
import okio.BufferedSink
import retrofit2.Retrofit
import retrofit2.http.Body
import retrofit2.http.GET
import retrofit2.http.HeaderMap
import retrofit2.http.POST
import retrofit2.http.Url

private val plainClient = OkHttpClient.Builder()
    .dns(FakeDns)
    // An app's interceptor may build a new request, and so lose the tags.
    .addInterceptor { with(it.request()) { it.proceed(Request.Builder().url(url).headers(headers).method(method, body).build()) } }
    .build()

private val cache by lazy {
    val folder = Files.createTempDirectory("cache").toFile()
    Runtime.getRuntime().addShutdownHook(Thread { folder.deleteRecursively() })
    Cache(folder, 1L shl 20)
}

private fun Response.text() = peekBody(Long.MAX_VALUE).string()

private class OneShotBody : RequestBody() {
    private val unread = Buffer().writeUtf8(BODY)
    override fun contentType() = null
    override fun isOneShot() = true
    override fun writeTo(sink: BufferedSink) { sink.writeAll(unread) }
}

private fun request(method: String, url: String, headers: Map<String, String>) = Request.Builder()
    .url(url)
    .headers(headers.toHeaders())
    .method(method, if (method in setOf("POST", "PUT", "PATCH")) OneShotBody() else null)
    .build()

private class ScriptedCall(
    private val play: Play,
    private val clock: VirtualClock,
    private val request: Request,
) : Call by plainClient.newCall(request) {
    private val job = Job()

    override fun cancel() = job.cancel()

    override fun enqueue(responseCallback: Callback) {
        CoroutineScope(clock.dispatcher + job).launch {
            try {
                val key = request.header(play.retrier.policy.keyHeader)
                val answer = play.answer(request.url.encodedPath, key, request.tag(Attempt::class.java)!!)
                val response = Response.Builder().request(request).protocol(Protocol.HTTP_1_1).code(answer.status).message("")
                response.headers(answer.headers.toHeaders()).body(answer.body.toResponseBody())
                responseCallback.onResponse(this@ScriptedCall, response.build())
            } catch (error: IOException) {
                responseCallback.onFailure(this@ScriptedCall, error)
            }
        }
    }
}

// The interceptor blocks a thread around `execute`, so only the wire cases go through it.
fun scriptedClient(play: Play, clock: VirtualClock): Client = { method, url, headers ->
    play.retrier.execute({ ScriptedCall(play, clock, it) }, request(method, url, headers)).text()
}

interface Api {
    @GET suspend fun get(@Url url: String, @HeaderMap headers: Map<String, String>): retrofit2.Response<ResponseBody>

    @POST suspend fun post(
        @Url url: String,
        @HeaderMap headers: Map<String, String>,
        @Body body: RequestBody,
    ): retrofit2.Response<ResponseBody>
}

fun wireClient(play: Play, mode: String): Client {
    val own = plainClient.newBuilder()
        .followRedirects(play.case.getBoolean("follow_redirects"))
        .cache(if (mode == "changed-later") null else cache)
        .build()
    val calls = RetryingCallFactory(own, play.retrier)
    return when (mode) {
        "client" -> enqueuing(own.withRetryPolicy(play.retrier))
        "changed-later" -> changedLater(own.withRetryPolicy(play.retrier))
        "retrofit" -> retrofit(calls)
        "await" -> { method, url, headers ->
            val request = request(method, url, headers)
            (if (method == "GET") calls.await(request) else withContext(Dispatchers.IO) { calls.newCall(request).execute() }).text()
        }
        else -> error("unknown mode $mode")
    }
}

/** The API key reaches the server only if an interceptor that was added after the policy runs. */
private fun changedLater(client: OkHttpClient): Client {
    val changed = client.newBuilder()
        .cache(cache)
        .eventListener(object : EventListener() {})
        .dispatcher(Dispatcher().apply { maxRequestsPerHost = 8 })
        .addInterceptor { chain ->
            val builder = chain.request().newBuilder().removeHeader("Later")
            chain.request().header("Later")?.let { builder.header("X-Api-Key", it) }
            chain.proceed(builder.build())
        }
    val send = retrofit(changed.build())
    return { method, url, headers -> send(method, url, headers.mapKeys { if (it.key == "X-Api-Key") "Later" else it.key }) }
}

private fun retrofit(calls: Call.Factory): Client {
    val api = Retrofit.Builder().baseUrl("http://127.0.0.1/").callFactory(calls).build().create(Api::class.java)
    return { method, url, headers ->
        val response = if (method == "GET") api.get(url, headers) else api.post(url, headers, OneShotBody())
        (response.body() ?: response.errorBody()!!).string()
    }
}

private fun enqueuing(client: OkHttpClient): Client = { method, url, headers ->
    suspendCancellableCoroutine { caller ->
        val call = client.newCall(request(method, url, headers))
        caller.invokeOnCancellation { call.cancel() }
        call.enqueue(object : Callback {
            override fun onFailure(call: Call, e: IOException) = caller.resumeWithException(e)
            override fun onResponse(call: Call, response: Response) = caller.resumeWith(runCatching { response.text() })
        })
    }
}
