"""MQTT, for the whole mill. Only `connection` and `publisher` need paho-mqtt."""
