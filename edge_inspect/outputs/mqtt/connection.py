"""One connection to the broker. It is never resumed: what it leaves unsent is still in the roll log."""

import contextlib
import queue
import socket
import ssl
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from edge_inspect.errors import InspectError
from edge_inspect.outputs.mqtt.messages import Message
from edge_inspect.outputs.mqtt.settings import MqttSettings

KEEPALIVE_S = 10
CONNECT_S = 4
ANSWER_S = 15
MAX_IN_FLIGHT = 65535  # unless the broker states its Receive Maximum


class BrokerAwayError(Exception):
    """Says why, in words that follow the broker's address."""


class Connection:
    """Speaks MQTT 5, because an older broker acknowledges even the messages that it refuses.

    `rival` is called with what another client publishes on the will's topic.
    """

    def __init__(self, settings: MqttSettings, client_id: str, will: Message, rival: Callable[[bytes], None]) -> None:
        self.lost, self._window = False, MAX_IN_FLIGHT
        self._answers: queue.SimpleQueue[tuple[int, ReasonCode] | None] = queue.SimpleQueue()
        self._client = client = Client(
            CallbackAPIVersion.VERSION2, client_id, protocol=MQTTProtocolVersion.MQTTv5, reconnect_on_failure=False
        )

        def on_message(client: Client, data: Any, message: MQTTMessage) -> None:
            rival(bytes(message.payload))

        client.on_connect = self._on_connect
        client.on_publish = lambda _client, _data, number, reason, _properties: self._answers.put((number, reason))
        client.on_disconnect, client.on_message = self._on_disconnect, on_message
        client.connect_timeout = CONNECT_S
        client.will_set(will.topic, will.payload, qos=1, retain=True)
        try:
            self._open(settings)
        except BaseException:
            self.close()
            raise
        others_only = SubscribeOptions(noLocal=True, retainHandling=SubscribeOptions.RETAIN_DO_NOT_SEND)
        client.subscribe(will.topic, options=others_only)

    def publish(self, messages: Sequence[Message]) -> list[ReasonCode]:
        """Waits for the broker's answer to each. paho would send more at once than the broker allows."""
        numbers: list[int] = []
        answers: dict[int, ReasonCode] = {}
        for it in messages:
            if len(numbers) - len(answers) >= self._window:
                answers.update([self._answer(ANSWER_S)])
            numbers.append(self._client.publish(it.topic, it.payload, 1, it.retain, _properties(it.life_s)).mid)
        answers.update([self._answer(ANSWER_S) for _ in range(len(numbers) - len(answers))])
        return [answers[number] for number in numbers]

    def close(self, *, as_planned: bool = False) -> None:
        """Unless it is `as_planned`, the broker publishes the will."""
        reason = "Normal disconnection" if as_planned else "Disconnect with will message"
        self._client.disconnect(ReasonCode(PacketTypes.DISCONNECT, reason))
        with contextlib.suppress(AttributeError):  # paho raises it if its thread ends just then
            self._client.loop_stop()
        self._client.on_connect = self._client.on_publish = self._client.on_disconnect = None  # frees its sockets

    def _open(self, settings: MqttSettings) -> None:
        client, broker, (user, password) = self._client, settings.broker, settings.login
        if user:
            client.username_pw_set(user, password or _password(settings.password_file))
        if broker.tls:
            client.tls_set_context(_tls(settings))
        try:
            client.connect(broker.host, broker.port, KEEPALIVE_S)
        except ssl.SSLCertVerificationError as error:
            raise BrokerAwayError(f"is not trusted ({error.verify_message}). Check `ca_file` and the clock") from error
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or error
            raise BrokerAwayError(f"cannot be reached ({cause})") from error
        with contextlib.suppress(OSError):
            link: Any = client.socket()
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        client.loop_start()
        try:
            _, reason = self._answer(CONNECT_S)
        except BrokerAwayError as error:
            raise BrokerAwayError(f"{error}. Check the port, and whether it wants TLS or a certificate") from error
        if reason.is_failure:
            raise BrokerAwayError(f"refuses this station ({reason}). Check the user and the password")

    def _answer(self, timeout_s: float) -> tuple[int, ReasonCode]:
        try:
            answer = self._answers.get(timeout=timeout_s)
        except queue.Empty:
            raise BrokerAwayError("does not answer") from None
        if answer is None:
            raise BrokerAwayError("closed the connection")
        return answer

    def _on_connect(self, client: Client, data: Any, flags: Any, reason: ReasonCode, properties: Any) -> None:
        self._window = getattr(properties, "ReceiveMaximum", MAX_IN_FLIGHT)
        self._answers.put((0, reason))

    def _on_disconnect(self, *details: object) -> None:
        self.lost = True
        self._answers.put(None)


def _properties(life_s: int | None) -> Properties | None:
    if life_s is None:
        return None
    properties = Properties(PacketTypes.PUBLISH)  # type: ignore[no-untyped-call]
    properties.MessageExpiryInterval = life_s
    return properties


def _password(path: str | None) -> str | None:
    try:
        return path and Path(path).read_text("utf-8-sig").strip("\r\n")
    except OSError as error:
        raise InspectError(f"{path}: cannot read the MQTT password ({error.strerror})") from error
    except UnicodeError:
        raise InspectError(f"{path}: the MQTT password is not UTF-8 text. Save it again as UTF-8") from None


def _tls(settings: MqttSettings) -> ssl.SSLContext:
    files = settings.ca_file
    try:
        context = ssl.create_default_context(cafile=settings.ca_file)
        if settings.ca_file:  # Python 3.13 would refuse a mill's plain own authority, which has no key usage
            context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if settings.cert_file:
            files = " and ".join(filter(None, (settings.cert_file, settings.key_file)))
            context.load_cert_chain(settings.cert_file, settings.key_file, password="")  # never prompt
    except OSError as error:
        raise InspectError(f"{files}: cannot load it as PEM with no passphrase ({error.strerror})") from error
    return context
