import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;

/** Read PORT SQL [PARAMETER]: prints the rows that MariaDB Connector/J reads. */
public class Read {
  public static void main(String[] arguments) throws SQLException {
    String url = "jdbc:mariadb://127.0.0.1:" + arguments[0] + "/shop";
    try (Connection link = DriverManager.getConnection(url, "app", "secret");
        PreparedStatement statement = link.prepareStatement(arguments[1])) {
      if (arguments.length > 2) statement.setInt(1, Integer.parseInt(arguments[2]));
      ResultSet rows = statement.executeQuery();
      ResultSetMetaData columns = rows.getMetaData();
      while (rows.next()) {
        for (int i = 1; i <= columns.getColumnCount(); i++) {
          System.out.println(columns.getColumnLabel(i) + " " + columns.getColumnTypeName(i) + " " + rows.getString(i));
        }
      }
    }
  }
}
