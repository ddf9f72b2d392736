// Gives RetryPolicy.fromJson each file on standard input, and prints what came of it.
package retrylab

import java.util.Base64
import org.json.JSONArray
import org.json.JSONObject

private fun load(file: JSONObject) = try {
    val policy = RetryPolicy.fromJson(Base64.getDecoder().decode(file.getString("content")))
    val wanted = if (file.has("literal")) policies[file.getInt("literal")] else file.text("in_full")?.let { RetryPolicy.fromJson(it) }
    mapOf("same" to (policy == wanted))
} catch (refusal: RetryPolicyException) {
    mapOf("field" to refusal.field, "message" to refusal.message)
}

object Loading {
    @JvmStatic fun main(arguments: Array<String>) {
        System.out.write(JSONArray(JSONArray(System.`in`.reader().readText()).map { load(it as JSONObject) }).toString().toByteArray())
        System.out.flush()
    }
}
