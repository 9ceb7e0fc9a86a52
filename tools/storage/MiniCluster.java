import java.io.File;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hdfs.MiniDFSCluster;

/** Serves HDFS on loopback from the folder and at the HTTP port given, until it is stopped. */
public class MiniCluster {
    public static void main(String[] arguments) throws Exception {
        Configuration settings = new Configuration();
        settings.setInt("dfs.replication", 1);
        settings.setInt("dfs.ls.limit", 25); // So that small listings have several pages.
        new MiniDFSCluster.Builder(settings, new File(arguments[0]).getAbsoluteFile())
            .nameNodeHttpPort(Integer.parseInt(arguments[1]))
            .build()
            .waitActive();
        Thread.sleep(Long.MAX_VALUE);
    }
}
