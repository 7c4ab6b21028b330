// A lamp, a stop relay and a reset button for `edge-inspect run --serial PORT`, on the board's USB port.
#ifdef __AVR__
#include <avr/wdt.h>
#endif

#include "alarm.h"

const uint8_t RELAY_PIN = 7;
const uint8_t LAMP_PIN = 8;
const uint8_t BUTTON_PIN = 2;  // to ground
const uint8_t RELAY_ENERGISED = HIGH;  // LOW for an active-low relay board
const unsigned long BAUD = 115200;
const unsigned long PRESS_MS = 50;  // anything shorter is noise

alarm_receiver receiver;

void drive(alarm_outputs outputs) {
  digitalWrite(RELAY_PIN, outputs.relay ? RELAY_ENERGISED : !RELAY_ENERGISED);
  digitalWrite(LAMP_PIN, outputs.lamp);
}

// Once for each press. A button that is stuck down resets nothing.
bool buttonPressed() {
  static unsigned long releasedMs;
  static bool armed;
  if (digitalRead(BUTTON_PIN) == HIGH) {
    releasedMs = millis();
    armed = true;
  } else if (armed && millis() - releasedMs >= PRESS_MS) {
    armed = false;
    return true;
  }
  return false;
}

void setup() {
  drive(alarm_poll(&receiver, millis()));  // the level first, so that the relay does not twitch
  pinMode(RELAY_PIN, OUTPUT);
  pinMode(LAMP_PIN, OUTPUT);
  pinMode(BUTTON_PIN, INPUT_PULLUP);
  Serial.begin(BAUD);
#ifdef __AVR__
  wdt_enable(WDTO_250MS);  // a hang must not hold the relay on
#endif
}

void loop() {
  if (Serial.available()) alarm_feed(&receiver, Serial.read(), millis());
  drive(alarm_poll(&receiver, millis()));
  if (buttonPressed()) Serial.print(ALARM_RESET_LINE);
#ifdef __AVR__
  wdt_reset();
#endif
}
