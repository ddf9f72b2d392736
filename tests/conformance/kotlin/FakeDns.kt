package retrylab

import java.net.InetAddress
import java.net.UnknownHostException
import okhttp3.Dns

/** No name reaches a real resolver. */
object FakeDns : Dns {
    override fun lookup(hostname: String) = when (hostname) {
        "127.0.0.1" -> listOf("127.0.0.1")
        "two-addresses.invalid" -> listOf("127.0.0.2", "127.0.0.1") // only the second has a server
        else -> throw UnknownHostException(hostname)
    }.map(InetAddress::getByName)
}
