import org.jetbrains.kotlin.cli.jvm.K2JVMCompiler;

/** Takes pairs of a source folder and a class path. One JVM compiles them all, since it is slow to warm up. */
public class Compile {
    public static void main(String[] pairs) {
        int failures = 0;
        for (int at = 0; at < pairs.length; at += 2) {
            String folder = pairs[at];
            String[] options = {"-no-stdlib", "-no-reflect", "-Werror", "-cp", pairs[at + 1], "-d", folder + "/classes", folder};
            failures += new K2JVMCompiler().exec(System.err, options).getCode();
        }
        System.exit(failures);
    }
}
