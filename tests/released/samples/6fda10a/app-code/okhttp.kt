// An app's code, written against the released OkHttp export. It has to keep compiling.
package app

import okhttp3.OkHttpClient
import retrofit2.Retrofit
import retrylab.Retrier
import retrylab.withRetryPolicy

val retrier = Retrier()
val client: OkHttpClient = OkHttpClient.Builder().addInterceptor { it.proceed(it.request()) }.build().withRetryPolicy(retrier)
val following: OkHttpClient = OkHttpClient().withRetryPolicy(retrier = retrier, followRedirects = true)
val retrofit: Retrofit = Retrofit.Builder().baseUrl("http://127.0.0.1/").client(client).build()
