import java.io.FileInputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.time.Duration;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;
import okhttp3.OkHttpClient;
import okhttp3.Request;
import okhttp3.RequestBody;
import okhttp3.Response;

/** OkHttp with its defaults. Arguments: proxy port, CA file, server URL, then CASE:TIMEOUT_MS. */
public class Shopper {
    public static void main(String[] arguments) throws Exception {
        KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
        store.load(null);
        var file = new FileInputStream(arguments[1]);
        store.setCertificateEntry("ca", CertificateFactory.getInstance("X.509").generateCertificate(file));
        var trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        trust.init(store);
        SSLContext tls = SSLContext.getInstance("TLS");
        tls.init(null, trust.getTrustManagers(), null);
        var address = new InetSocketAddress("127.0.0.1", Integer.parseInt(arguments[0]));
        OkHttpClient client = new OkHttpClient.Builder()
                .proxy(new Proxy(Proxy.Type.HTTP, address))
                .sslSocketFactory(tls.getSocketFactory(), (X509TrustManager) trust.getTrustManagers()[0])
                .build();
        for (int index = 3; index < arguments.length; index++) {
            String[] parts = arguments[index].split(":");
            String base = arguments[2] + "/" + parts[0];
            status(client, new Request.Builder().url(base + "/warm").build());
            var timed = client.newBuilder().callTimeout(Duration.ofMillis(Long.parseLong(parts[1]))).build();
            var order = new Request.Builder().url(base + "/orders").post(RequestBody.create(new byte[] {'1'})).build();
            int status = 0;
            for (int attempt = 0; attempt < 2 && status == 0; attempt++) {
                Thread.sleep(200);
                status = status(timed, order);
            }
            System.out.println("status=" + status);
        }
        System.exit(0);
    }

    static int status(OkHttpClient client, Request request) {
        try (Response response = client.newCall(request).execute()) {
            response.body().bytes();
            return response.code();
        } catch (IOException error) {
            return 0;
        }
    }
}
