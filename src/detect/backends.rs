//! The databases and brokers that a project can depend on, and the names that give each away.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Backend {
    Postgres,
    Mysql,
    Redis,
    Mongodb,
    Kafka,
    Rabbitmq,
}

pub struct Traits {
    /// Its `type` in a contract.
    pub name: &'static str,
    pub title: &'static str,
    pub port: u16,
    /// Of its URL. Kafka has only addresses.
    pub scheme: &'static str,
    /// Variables that usually say where it is. The first is the commonest.
    pub variables: &'static [&'static str],
    /// Run in its container, this exits 0 once it takes connections.
    pub probe: Option<&'static str>,
    images: &'static [&'static str],
    libraries: &'static [&'static str],
}

#[rustfmt::skip]
const TRAITS: [Traits; 6] = [
    Traits {
        name: "postgres", title: "PostgreSQL", port: 5432, scheme: "postgres", probe: Some("pg_isready -h 127.0.0.1"),
        variables: &["DATABASE_URL", "POSTGRES_URL", "DB_URL", "DATABASE_URI"],
        images: &["postgres", "postgresql", "postgis", "pgvector", "timescaledb"],
        libraries: &[
            "pg", "pg-promise", "postgres", "postgresql", "psycopg", "psycopg2", "psycopg2-binary", "asyncpg", "pq", "pgx",
            "tokio-postgres", "deadpool-postgres", "r2dbc-postgresql", "ext-pgsql", "ext-pdo_pgsql",
        ],
    },
    Traits {
        name: "mysql", title: "MySQL", port: 3306, scheme: "mysql", probe: None,
        variables: &["DATABASE_URL", "MYSQL_URL", "DB_URL", "DATABASE_URI"],
        images: &["mysql", "mysql-server", "mariadb", "percona"],
        libraries: &[
            "mysql", "mysql2", "mariadb", "pymysql", "mysqlclient", "mysqldb", "aiomysql", "mysql-connector-python",
            "mysql_async", "mysql-connector-j", "mysql-connector-java", "mariadb-java-client", "trilogy", "ext-pdo_mysql",
        ],
    },
    Traits {
        name: "redis", title: "Redis", port: 6379, scheme: "redis", probe: Some("redis-cli ping"),
        variables: &["REDIS_URL", "REDIS_URI"],
        images: &["redis", "redis-stack", "redis-stack-server", "valkey"],
        libraries: &[
            "redis", "ioredis", "bull", "bullmq", "aioredis", "django-redis", "go-redis", "redigo", "jedis", "lettuce-core",
            "spring-boot-starter-data-redis", "sidekiq", "predis",
        ],
    },
    Traits {
        name: "mongodb", title: "MongoDB", port: 27017, scheme: "mongodb", probe: None,
        variables: &["MONGODB_URI", "MONGO_URI", "MONGO_URL", "MONGODB_URL"],
        images: &["mongo", "mongodb", "mongodb-community-server"],
        libraries: &[
            "mongodb", "mongoose", "pymongo", "motor", "mongoengine", "mongo-driver", "mongodb-driver-sync",
            "spring-boot-starter-data-mongodb", "mongo", "mongoid",
        ],
    },
    Traits {
        name: "kafka", title: "Kafka", port: 9092, scheme: "", probe: None,
        variables: &["KAFKA_BROKERS", "KAFKA_BOOTSTRAP_SERVERS", "KAFKA_URL"],
        images: &["kafka", "cp-kafka", "kafka-native", "redpanda"],
        libraries: &[
            "kafka", "kafkajs", "node-rdkafka", "kafka-python", "confluent-kafka", "confluent_kafka", "aiokafka", "sarama",
            "kafka-go", "confluent-kafka-go", "franz-go", "rdkafka", "kafka-clients", "spring-kafka", "ruby-kafka", "karafka",
        ],
    },
    Traits {
        name: "rabbitmq", title: "RabbitMQ", port: 5672, scheme: "amqp", probe: Some("rabbitmq-diagnostics -q ping"),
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

    pub fn traits(self) -> &'static Traits {
        &TRAITS[self as usize]
    }

    pub fn is_database(self) -> bool {
        matches!(self, Self::Postgres | Self::Mysql | Self::Mongodb)
    }

    /// Also takes a contract's `type`.
    pub fn of_image(image: &str) -> Option<Self> {
        let name = image.rsplit('/').next()?.split([':', '@']).next()?;
        Self::ALL.into_iter().find(|backend| backend.traits().images.contains(&name))
    }

    /// The one whose URL this variable usually holds.
    pub fn of_variable(name: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|backend| backend.traits().variables.contains(&name) && *backend != Self::Kafka)
    }

    /// `name` may be a path, as Go's modules and Composer's packages are.
    pub fn of_library(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        let fits =
            |backend: &Self| name.split('/').any(|part| backend.traits().libraries.contains(&part));
        Self::ALL
            .into_iter()
            .filter(|_| !name.starts_with(['.', '/', '~']) && !name.starts_with("@/"))
            .find(fits)
    }
}
