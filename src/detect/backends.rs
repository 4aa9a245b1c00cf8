//! The databases and message brokers that a project can depend on, and the names of images,
//! libraries and variables by which they are recognized.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Backend {
    Postgres,
    Mysql,
    Redis,
    Mongodb,
    Kafka,
    Rabbitmq,
}

/// Fixed information about one backend.
pub struct BackendInfo {
    /// The `type` of the backend in a contract.
    pub name: &'static str,
    /// The name to show to users.
    pub title: &'static str,
    /// The default port.
    pub port: u16,
    /// The URL scheme. Kafka has none, because it uses plain addresses.
    pub scheme: Option<&'static str>,
    /// Variables that usually hold the address of the backend, the most common first.
    pub variables: &'static [&'static str],
    /// A command to run in the container. It exits with 0 when the backend accepts connections.
    pub ready_command: Option<&'static str>,
    images: &'static [&'static str],
    libraries: &'static [&'static str],
}

/// In the order of the variants of `Backend`.
#[rustfmt::skip]
const BACKENDS: [BackendInfo; 6] = [
    BackendInfo {
        name: "postgres", title: "PostgreSQL", port: 5432, scheme: Some("postgres"), ready_command: Some("pg_isready -h 127.0.0.1"),
        variables: &["DATABASE_URL", "POSTGRES_URL", "DB_URL", "DATABASE_URI"],
        images: &["postgres", "postgresql", "postgis", "pgvector", "timescaledb", "pgautoupgrade"],
        libraries: &[
            "pg", "pg-promise", "postgres", "postgresql", "psycopg", "psycopg2", "psycopg2-binary", "asyncpg", "pq", "pgx",
            "tokio-postgres", "deadpool-postgres", "r2dbc-postgresql", "ext-pgsql", "ext-pdo_pgsql",
        ],
    },
    BackendInfo {
        name: "mysql", title: "MySQL", port: 3306, scheme: Some("mysql"), ready_command: None,
        variables: &["DATABASE_URL", "MYSQL_URL", "DB_URL", "DATABASE_URI"],
        images: &["mysql", "mysql-server", "mariadb", "percona"],
        libraries: &[
            "mysql", "mysql2", "mariadb", "pymysql", "mysqlclient", "mysqldb", "aiomysql", "mysql-connector-python",
            "mysql_async", "mysql-connector-j", "mysql-connector-java", "mariadb-java-client", "trilogy", "ext-pdo_mysql",
        ],
    },
    BackendInfo {
        name: "redis", title: "Redis", port: 6379, scheme: Some("redis"), ready_command: Some("redis-cli ping"),
        variables: &["REDIS_URL", "REDIS_URI"],
        images: &["redis", "redis-stack", "redis-stack-server", "valkey"],
        libraries: &[
            "redis", "ioredis", "bull", "bullmq", "aioredis", "django-redis", "go-redis", "redigo", "jedis", "lettuce-core",
            "spring-boot-starter-data-redis", "sidekiq", "predis",
        ],
    },
    BackendInfo {
        name: "mongodb", title: "MongoDB", port: 27017, scheme: Some("mongodb"), ready_command: None,
        variables: &["MONGODB_URI", "MONGO_URI", "MONGO_URL", "MONGODB_URL"],
        images: &["mongo", "mongodb", "mongodb-community-server"],
        libraries: &[
            "mongodb", "mongoose", "pymongo", "motor", "mongoengine", "mongo-driver", "mongodb-driver-sync",
            "spring-boot-starter-data-mongodb", "mongo", "mongoid",
        ],
    },
    BackendInfo {
        name: "kafka", title: "Kafka", port: 9092, scheme: None, ready_command: None,
        variables: &["KAFKA_BROKERS", "KAFKA_BOOTSTRAP_SERVERS", "KAFKA_URL"],
        images: &["kafka", "cp-kafka", "kafka-native", "redpanda"],
        libraries: &[
            "kafka", "kafkajs", "node-rdkafka", "kafka-python", "confluent-kafka", "confluent_kafka", "aiokafka", "sarama",
            "kafka-go", "confluent-kafka-go", "franz-go", "rdkafka", "kafka-clients", "spring-kafka", "ruby-kafka", "karafka",
        ],
    },
    BackendInfo {
        name: "rabbitmq", title: "RabbitMQ", port: 5672, scheme: Some("amqp"), ready_command: Some("rabbitmq-diagnostics -q ping"),
        variables: &["AMQP_URL", "RABBITMQ_URL"],
        images: &["rabbitmq"],
        libraries: &[
            "amqplib", "pika", "aio-pika", "aio_pika", "amqp", "amqp091-go", "lapin", "amqp-client",
            "spring-boot-starter-amqp", "bunny", "php-amqplib",
        ],
    },
];

impl Backend {
    const ALL: [Self; 6] =
        [Self::Postgres, Self::Mysql, Self::Redis, Self::Mongodb, Self::Kafka, Self::Rabbitmq];

    /// The name, default port and other fixed information of the backend.
    pub fn info(self) -> &'static BackendInfo {
        &BACKENDS[self as usize]
    }

    pub fn is_database(self) -> bool {
        matches!(self, Self::Postgres | Self::Mysql | Self::Mongodb)
    }

    /// Recognizes the name of a container image, or the `type` in a contract.
    pub fn from_image(image: &str) -> Option<Self> {
        let name = image.rsplit('/').next()?.split([':', '@']).next()?;
        Self::ALL.into_iter().find(|backend| backend.info().images.contains(&name))
    }

    /// The backend whose URL is usually in the variable `name`.
    pub fn from_variable(name: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|backend| backend.info().variables.contains(&name) && *backend != Self::Kafka)
    }

    /// Recognizes a client library. `name` may be a path, as in Go and Composer.
    pub fn from_library(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        // These imports are files of the project itself.
        if name.starts_with(['.', '/', '~']) || name.starts_with("@/") {
            return None;
        }
        Self::ALL
            .into_iter()
            .find(|backend| name.split('/').any(|part| backend.info().libraries.contains(&part)))
    }
}
