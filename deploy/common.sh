# shellcheck shell=bash disable=SC2034
# Sourced by install and uninstall: where a station keeps what.
set -euo pipefail
umask 022
PATH=$PATH:/usr/sbin:/sbin

name=edge-inspect
program=/opt/$name
settings=/etc/$name
data=/var/lib/$name
cache=/var/cache/$name
launcher=/usr/local/bin/$name
unit=/etc/systemd/system/$name.service
rules=/etc/udev/rules.d/60-$name.rules
buffers=/etc/sysctl.d/60-$name-gige.conf
watchdog=/etc/systemd/system.conf.d/60-$name.conf

fail() {
  echo "Error: $*" >&2
  exit 2
}

become_the_only_installer() {
  ((EUID == 0)) || fail "this changes the system. Run it with sudo."
  [[ -d /run/systemd/system ]] || fail "systemd is not running, and a station needs it. Use Raspberry Pi OS."
  exec 9>"/run/$name-install.lock"
  flock -n 9 || fail "another install or uninstall is under way. Wait for it."
}
