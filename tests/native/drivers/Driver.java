// Makes calls through exported resilience4j set-ups. builds.py describes the arguments and output.
import io.github.resilience4j.circuitbreaker.CallNotPermittedException;
import io.github.resilience4j.retry.Retry;
import java.lang.reflect.InvocationTargetException;
import java.net.*;
import java.net.http.*;
import java.util.*;

public class Driver {
    static final ThreadLocal<List<Long>> WAITS = ThreadLocal.withInitial(ArrayList::new);
    static final Set<Class<?>> WATCHED = new HashSet<>();

    public static void main(String[] jobs) throws Exception {
        if (jobs[0].equals("serve")) serve(jobs[1], jobs[2]);
        for (int index = 0; index < jobs.length; index++) {
            int number = index;
            String[] words = jobs[index].split(" ");
            Class<?> policy = Class.forName("retrylab.p" + words[0] + ".RetryPolicy");
            if (WATCHED.add(policy)) watch(policy);
            new Thread(() -> play(number, policy, words)).start();
        }
    }

    static void serve(String index, String method) throws Exception {
        var listener = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        System.out.println(listener.getLocalPort());
        var policy = Class.forName("retrylab.p" + index + ".RetryPolicy");
        while (true) {
            try (var asker = listener.accept()) {
                call(policy, HttpClient.newHttpClient(), method, new Scanner(asker.getInputStream()).nextLine());
            }
        }
    }

    static void watch(Class<?> policy) throws Exception {
        for (var field : policy.getFields()) {
            if (field.get(null) instanceof Retry retry) {
                retry.getEventPublisher().onRetry(event -> WAITS.get().add(event.getWaitInterval().toMillis()));
            }
        }
    }

    static void play(int number, Class<?> policy, String[] words) {
        var client = HttpClient.newHttpClient();
        for (String word : Arrays.copyOfRange(words, 1, words.length)) {
            String[] step = word.split("=", 2);
            try {
                if (step[0].equals("pause")) Thread.sleep(Long.parseLong(step[1]));
                if (!step[0].equals(step[0].toUpperCase())) continue;
                WAITS.get().clear();
                Object result = call(policy, client, step[0], step[1]);
                System.out.println("{\"job\": " + number + ", \"result\": " + result + ", \"waits\": " + WAITS.get() + "}");
            } catch (Exception error) {
                throw new IllegalStateException(error);
            }
        }
    }

    static Object call(Class<?> policy, HttpClient client, String verb, String url) throws Exception {
        String method = verb.replace("KEYED_", "");
        var body = method.equals("POST") ? HttpRequest.BodyPublishers.ofString("order") : HttpRequest.BodyPublishers.noBody();
        var request = HttpRequest.newBuilder(URI.create(url));
        if (verb.startsWith("KEYED_")) request.header("Idempotency-Key", "typed");
        try {
            var send = policy.getMethod("send", HttpClient.class, HttpRequest.class);
            return ((HttpResponse<?>) send.invoke(null, client, request.method(method, body).build())).statusCode();
        } catch (InvocationTargetException error) {
            return error.getCause() instanceof CallNotPermittedException ? "\"rejected\"" : "\"error\"";
        }
    }
}
