import com.google.protobuf.Timestamp;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import vmledger.v1.Actor;
import vmledger.v1.Event;
import vmledger.v1.Terminated;

/**
 * Another system on the topic: it reads each launch, and reports that VM's end an hour later.
 *
 * <p>For each it prints the key, the subject, the instance type, the partition that it read from and the one that it
 * wrote to. Usage: {@code Neighbour BROKERS TOPIC}
 */
public class Neighbour {
    public static void main(String[] arguments) throws Exception {
        Map<String, Object> settings = Map.of("bootstrap.servers", arguments[0]);
        String topic = arguments[1];
        try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new ByteArraySerializer())) {
            for (ConsumerRecord<String, byte[]> message : readAll(settings, topic)) {
                Event launch = Event.parseFrom(message.value());
                Event end = Event.newBuilder()
                        .setSubject(launch.getSubject())
                        .setOccurredAt(Timestamp.newBuilder().setSeconds(launch.getOccurredAt().getSeconds() + 3600))
                        .setActor(Actor.newBuilder().setPrincipal("neighbour"))
                        .setTerminated(Terminated.getDefaultInstance())
                        .build();
                int written = producer.send(new ProducerRecord<>(topic, end.getSubject(), end.toByteArray())).get().partition();
                System.out.printf("%s %s %s %d %d%n",
                        message.key(), launch.getSubject(), launch.getAllocated().getInstanceType(), message.partition(), written);
            }
        }
    }

    private static List<ConsumerRecord<String, byte[]>> readAll(Map<String, Object> settings, String topic) {
        try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new ByteArrayDeserializer())) {
            List<TopicPartition> partitions =
                    consumer.partitionsFor(topic).stream().map(it -> new TopicPartition(topic, it.partition())).toList();
            consumer.assign(partitions);
            consumer.seekToBeginning(partitions);
            long total = consumer.endOffsets(partitions).values().stream().mapToLong(Long::longValue).sum();
            List<ConsumerRecord<String, byte[]>> messages = new ArrayList<>();
            while (messages.size() < total) {
                consumer.poll(Duration.ofSeconds(1)).forEach(messages::add);
            }
            return messages;
        }
    }
}
