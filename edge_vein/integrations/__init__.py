"""What tells other systems about the door: MQTT, notifications and Prometheus."""
