// An app's code, written against the released Ktor export. It has to keep compiling.
package app

import io.ktor.client.HttpClient
import retrylab.Retrier
import retrylab.retryingHttpClient

val plain: HttpClient = retryingHttpClient(Retrier())
val configured: HttpClient = retryingHttpClient(retrier = Retrier()) {
    followRedirects = true
    expectSuccess = true
    engine { addInterceptor { it.proceed(it.request()) } }
}
