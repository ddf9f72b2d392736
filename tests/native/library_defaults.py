"""Each library with nothing set, in the shape of an export, to hold its preset against."""

_KTOR = """
package retrylab

import io.ktor.client.HttpClientConfig
import io.ktor.client.engine.okhttp.OkHttpConfig
import io.ktor.client.plugins.HttpRequestRetry

fun HttpClientConfig<OkHttpConfig>.installRetryPolicy() { %s }
"""
_NO_RESENDS = "engine { config { retryOnConnectionFailure(false) } }"
_RESILIENCE4J = """
package retrylab;

import io.github.resilience4j.retry.Retry;
import java.net.http.*;

public final class RetryPolicy {
    public static final Retry RETRY = Retry.ofDefaults("defaults");

    public static Object send(HttpClient client, HttpRequest request) throws Exception {
        var handler = HttpResponse.BodyHandlers.ofString();
        return RETRY.executeCallable(() -> client.send(request, handler));
    }
}
"""
_AXIOS = """
import axiosRetry from "axios-retry";

export function withRetryPolicy(client) {
  const onRetry = (retry, error, config) => {
    config.waitMs = config["axios-retry"].retryDelay(retry, error);
  };
  axiosRetry(client, { onRetry });
  return client;
}
"""
# By preset: the target whose driver runs it, and its source.
DEFAULTS = {
    "ktor": ("ktor-plugin", _KTOR % f"{_NO_RESENDS}; install(HttpRequestRetry)"),
    "okhttp": ("ktor-plugin", _KTOR % "install(HttpRequestRetry) { noRetry() }"),
    "resilience4j": ("resilience4j", _RESILIENCE4J),
    "axios-retry": ("axios-retry", _AXIOS),
}
PROBED_STATUSES = (400, 404, 408, 429, 500, 501, 502, 503, 504)
