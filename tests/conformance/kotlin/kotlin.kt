package retrylab

import java.io.EOFException
import java.net.ProtocolException
import java.net.Socket
import java.net.URI
import javax.net.ssl.SSLSocket
import javax.net.ssl.SSLSocketFactory
import kotlin.concurrent.thread
import kotlinx.coroutines.suspendCancellableCoroutine

@Suppress("UNUSED_PARAMETER")
fun scriptedClient(play: Play, clock: VirtualClock): Client = { method, url, headers ->
    play.retrier.call(method, url, url) { attempt ->
        val key = (attempt.headers + headers)[play.retrier.policy.keyHeader]
        val answer = try {
            play.answer(url, key, attempt)
        } catch (error: java.io.IOException) {
            attempt.sent = null // as with a client that cannot tell
            throw error
        }
        Reply("", answer.status, header = { name -> answer.headers.entries.find { it.key.equals(name, true) }?.value }, body = answer.body)
    }.valueOrThrow()
}

/** HTTP on a bare socket, since the JDK's clients resend by themselves. */
@Suppress("UNUSED_PARAMETER")
fun wireClient(play: Play, mode: String): Client = { method, url, headers ->
    val uri = URI(url)
    play.retrier.call(method, url, url) { attempt ->
        attempt.sent = false
        Socket(uri.host, uri.port).use { socket ->
            suspendCancellableCoroutine { caller ->
                thread { caller.resumeWith(runCatching { exchange(socket, uri, method, attempt, headers) }) }
            }
        }
    }.valueOrThrow()
}

private fun exchange(plain: Socket, uri: URI, method: String, attempt: Attempt, headers: Map<String, String>): Reply<String> {
    val socket = if (uri.scheme == "http") plain else {
        val factory = SSLSocketFactory.getDefault() as SSLSocketFactory
        (factory.createSocket(plain, uri.host, uri.port, true) as SSLSocket).apply { startHandshake() }
    }
    val body = if (method == "POST") BODY else ""
    val fields = attempt.headers + headers + mapOf("Host" to uri.authority, "Content-Length" to body.length, "Connection" to "close")
    val head = fields.entries.joinToString("") { (name, value) -> "$name: $value\r\n" }
    attempt.sent = true
    socket.outputStream.write("$method ${uri.path} HTTP/1.1\r\n$head\r\n$body".toByteArray())
    val text = socket.inputStream.reader().readText()
    fun field(name: String) = Regex("$name:? (\\S+)", RegexOption.IGNORE_CASE).find(text)?.groupValues?.get(1)
    val status = field("^HTTP/1.1")?.toInt() ?: throw ProtocolException()
    val content = text.substringAfter("\r\n\r\n")
    if (content.length != field("Content-Length")?.toInt()) throw EOFException()
    return Reply(content, status, header = ::field, body = content.toByteArray())
}
