// Runs Apache Kafka's broker, and drives it with Java's own clients: one JSON request for each line
// of input, and one JSON reply for each. It ends with its input. See kafka_server.py.

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.*;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.*;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.*;
import org.apache.kafka.common.resource.*;
import org.apache.kafka.common.serialization.*;

public class KafkaDriver {
  static final ObjectMapper JSON = new ObjectMapper();
  static final Map<String, Producer<byte[], byte[]>> PRODUCERS = new HashMap<>();
  static final Set<String> OPEN_TRANSACTIONS = new HashSet<>();
  static String address;
  static Admin admin;

  public static void main(String[] args) throws Exception {
    PrintStream replies = System.out;
    System.setOut(System.err);
    try {
      kafka.tools.StorageTool.execute(
          new String[] {"format", "-c", args[0], "-t", "AAAAAAAAAAAAAAAAAAAAAg", "--add-scram", args[2]},
          System.err);
      Properties settings = org.apache.kafka.common.utils.Utils.loadProps(args[0]);
      new kafka.server.KafkaRaftServer(
              kafka.server.KafkaConfig.fromProps(settings), org.apache.kafka.common.utils.Time.SYSTEM)
          .startup();
      address = args[1];
      admin = Admin.create(Map.of("bootstrap.servers", address));
      BufferedReader requests = new BufferedReader(new InputStreamReader(System.in));
      for (String line; (line = requests.readLine()) != null; ) {
        try {
          replies.println(JSON.writeValueAsString(Map.of("result", serve(JSON.readTree(line)))));
        } catch (Exception failure) {
          replies.println(JSON.writeValueAsString(Map.of("error", failure.toString())));
        }
      }
    } catch (Throwable failure) {
      failure.printStackTrace();
    }
    Runtime.getRuntime().halt(0);
  }

  static Object serve(JsonNode request) throws Exception {
    String topic = request.path("topic").asText();
    int number = request.path("number").asInt();
    switch (request.get("do").asText()) {
      case "create" -> {
        Map<String, String> configs = new HashMap<>();
        for (var each : request.get("configs").properties())
          configs.put(each.getKey(), each.getValue().asText());
        admin.createTopics(List.of(new NewTopic(topic, number, (short) 1).configs(configs))).all().get();
        awaitPartitions(topic, number);
      }
      case "grow" -> {
        admin.createPartitions(Map.of(topic, NewPartitions.increaseTo(number))).all().get();
        awaitPartitions(topic, number);
      }
      case "delete" -> {
        admin.deleteTopics(List.of(topic)).all().get();
        while (admin.listTopics().names().get().contains(topic)) Thread.sleep(10);
      }
      case "expire" -> {
        RecordsToDelete before = RecordsToDelete.beforeOffset(request.get("before").asLong());
        admin.deleteRecords(Map.of(new TopicPartition(topic, number), before)).all().get();
      }
      case "allow" -> {
        var entry =
            new AccessControlEntry(
                request.get("principal").asText(),
                "*",
                AclOperation.fromString(request.get("operation").asText()),
                AclPermissionType.ALLOW);
        var acl = new AclBinding(new ResourcePattern(ResourceType.TOPIC, topic, PatternType.LITERAL), entry);
        admin.createAcls(List.of(acl)).all().get();
        while (admin.describeAcls(acl.toFilter()).values().get().isEmpty()) Thread.sleep(10);
      }
      case "send" -> {
        return send(request, topic);
      }
      case "commit", "abort" -> {
        String id = request.get("transaction").asText();
        OPEN_TRANSACTIONS.remove(id);
        if (request.get("do").asText().equals("commit")) PRODUCERS.get(id).commitTransaction();
        else PRODUCERS.get(id).abortTransaction();
        // The markers are written after the answer.
        while (admin.describeTransactions(List.of(id)).description(id).get().state().name().startsWith("PREPARE"))
          Thread.sleep(10);
      }
      case "read" -> {
        return read(topic);
      }
      default -> throw new IllegalArgumentException(request.toString());
    }
    return true;
  }

  static void awaitPartitions(String topic, int count) throws Exception {
    Map<TopicPartition, OffsetSpec> all = new HashMap<>();
    for (int i = 0; i < count; i++) all.put(new TopicPartition(topic, i), OffsetSpec.latest());
    while (!admin.listTopics().names().get().contains(topic)) Thread.sleep(10);
    admin.listOffsets(all).all().get();
  }

  /// Bytes travel as the characters of Latin-1.
  static byte[] bytes(JsonNode text) {
    return text.isTextual() ? text.asText().getBytes(StandardCharsets.ISO_8859_1) : null;
  }

  static String text(byte[] bytes) {
    return bytes == null ? null : new String(bytes, StandardCharsets.ISO_8859_1);
  }

  /// Gives the partition of each record of the last round.
  static List<Integer> send(JsonNode request, String topic) throws Exception {
    String transaction = request.get("transaction").asText();
    String codec = request.get("compression").asText();
    Map<String, Object> settings = new HashMap<>();
    settings.putAll(Map.of("bootstrap.servers", address, "compression.type", codec, "batch.size", 200000));
    settings.putAll(Map.of("retry.backoff.ms", 10, "enable.idempotence", !transaction.isEmpty()));
    settings.put("max.in.flight.requests.per.connection", 1);
    if (!transaction.isEmpty()) settings.put("transactional.id", transaction);
    // A new producer knows what has become of the topic.
    Producer<byte[], byte[]> producer = PRODUCERS.get(transaction);
    if (producer == null) {
      producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
      if (!transaction.isEmpty()) {
        PRODUCERS.put(transaction, producer);
        producer.initTransactions();
      }
    }
    if (!transaction.isEmpty() && OPEN_TRANSACTIONS.add(transaction)) producer.beginTransaction();
    List<java.util.concurrent.Future<RecordMetadata>> sent = new ArrayList<>();
    for (int round = 0; round < request.get("times").asInt(); round++) {
      sent.clear();
      for (JsonNode each : request.get("records")) {
        Integer partition = each.has("partition") ? each.get("partition").asInt() : null;
        Long time = each.has("timestamp") ? each.get("timestamp").asLong() : null;
        var record = new ProducerRecord<>(topic, partition, time, bytes(each.path("key")), bytes(each.path("value")));
        for (JsonNode header : each.path("headers")) record.headers().add(header.get(0).asText(), bytes(header.get(1)));
        sent.add(producer.send(record));
      }
    }
    producer.flush();
    List<Integer> partitions = new ArrayList<>();
    for (var each : sent) partitions.add(each.get().partition());
    if (transaction.isEmpty()) producer.close();
    return partitions;
  }

  static List<Map<String, Object>> read(String topic) {
    Map<String, Object> settings =
        Map.of("bootstrap.servers", address, "isolation.level", "read_committed", "fetch.max.wait.ms", 10);
    List<Map<String, Object>> records = new ArrayList<>();
    try (var consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      List<TopicPartition> partitions =
          consumer.partitionsFor(topic).stream().map(p -> new TopicPartition(topic, p.partition())).toList();
      consumer.assign(partitions);
      consumer.seekToBeginning(partitions);
      Map<TopicPartition, Long> ends = consumer.endOffsets(partitions);
      while (partitions.stream().anyMatch(p -> consumer.position(p) < ends.get(p))) {
        for (var record : consumer.poll(Duration.ofMillis(20))) {
          List<List<String>> headers = new ArrayList<>();
          for (var header : record.headers()) headers.add(Arrays.asList(header.key(), text(header.value())));
          Map<String, Object> fields = new HashMap<>();
          fields.putAll(Map.of("partition", record.partition(), "offset", record.offset(), "headers", headers));
          fields.put("key", text(record.key()));
          fields.put("value", text(record.value()));
          records.add(fields);
        }
      }
    }
    return records;
  }
}
