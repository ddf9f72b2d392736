// The shopper, on the JVM's libraries. See tests/libraries/shoppers.py.
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.Arrays;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import org.apache.hc.client5.http.config.RequestConfig;
import org.apache.hc.client5.http.impl.DefaultHttpRequestRetryStrategy;
import org.apache.hc.client5.http.impl.classic.HttpClients;
import org.apache.hc.core5.http.io.entity.EntityUtils;
import org.apache.hc.core5.http.io.support.ClassicRequestBuilder;
import org.apache.hc.core5.util.TimeValue;

public class Shopper {
  static final String ORDER = "{\"item\": \"tea\"}";

  interface Sender {
    int send(boolean writes, String url, Map<String, String> headers) throws Exception;
  }

  static Sender okhttp(int retries, int timeoutMs) {
    var client = new okhttp3.OkHttpClient.Builder().retryOnConnectionFailure(retries > 0)
        .readTimeout(Duration.ofMillis(timeoutMs)).build();
    return (writes, url, headers) -> {
      var request = new okhttp3.Request.Builder().url(url).headers(okhttp3.Headers.of(headers));
      if (writes) request.post(okhttp3.RequestBody.create(ORDER, null));
      try (var answer = client.newCall(request.build()).execute()) {
        answer.body().string();
        return answer.code();
      }
    };
  }

  static Sender okhttp2(int retries, int timeoutMs) {
    var client = new com.squareup.okhttp.OkHttpClient();
    client.setReadTimeout(timeoutMs, TimeUnit.MILLISECONDS);
    return (writes, url, headers) -> {
      var request = new com.squareup.okhttp.Request.Builder().url(url).headers(com.squareup.okhttp.Headers.of(headers));
      if (writes) request.post(com.squareup.okhttp.RequestBody.create(null, ORDER));
      var answer = client.newCall(request.build()).execute();
      answer.body().string();
      return answer.code();
    };
  }

  static Sender apache(int retries, int timeoutMs) {
    var client = HttpClients.custom()
        .setRetryStrategy(new DefaultHttpRequestRetryStrategy(retries, TimeValue.ofMilliseconds(100)))
        .setDefaultRequestConfig(RequestConfig.custom().setResponseTimeout(timeoutMs, TimeUnit.MILLISECONDS).build())
        .build();
    return (writes, url, headers) -> {
      var request = writes ? ClassicRequestBuilder.post(url).setEntity(ORDER) : ClassicRequestBuilder.get(url);
      headers.forEach(request::addHeader);
      return client.execute(request.build(), answer -> {
        EntityUtils.toString(answer.getEntity());
        return answer.getCode();
      });
    };
  }

  static Sender jdk(int timeoutMs) {
    var client = HttpClient.newHttpClient();
    return (writes, url, headers) -> {
      var request = HttpRequest.newBuilder(URI.create(url)).timeout(Duration.ofMillis(timeoutMs));
      if (writes) request.POST(HttpRequest.BodyPublishers.ofString(ORDER));
      headers.forEach(request::header);
      return client.send(request.build(), HttpResponse.BodyHandlers.ofString()).statusCode();
    };
  }

  public static void main(String[] words) throws Exception {
    int[] numbers = Arrays.stream(words).skip(2).mapToInt(Integer::parseInt).toArray();
    Sender sender = switch (words[0]) {
      case "okhttp" -> okhttp(numbers[0], numbers[4]);
      case "okhttp2" -> okhttp2(numbers[0], numbers[4]);
      case "apache" -> apache(numbers[0], numbers[4]);
      default -> jdk(numbers[4]);
    };
    String base = System.getenv().getOrDefault("SHOP_URL", System.getenv("RETRYLAB_URL"));
    boolean failed = false;
    for (String name : words[1].split(",")) {
      boolean writes = name.equals("write"), worked = false;
      Map<String, String> headers = writes && numbers[5] == 1 ? Map.of("Idempotency-Key", UUID.randomUUID().toString()) : Map.of();
      for (int attempt = 0; attempt < numbers[1] && !worked; attempt++) {
        if (attempt > 0) Thread.sleep((long) (numbers[2] * Math.pow(numbers[3], attempt - 1)));
        try {
          worked = sender.send(writes, base + (writes ? "/orders" : "/cart"), headers) < 400;
        } catch (java.io.IOException error) {
          System.err.println(error);
        }
      }
      System.out.println(name + (worked ? " worked" : " failed"));
      failed |= !worked && !(writes && numbers[6] == 1);
    }
    System.exit(failed ? 1 : 0);
  }
}
