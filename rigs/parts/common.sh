# Sourced by the rigs. Debian packages are unpacked into a cache, never installed, so the host stays as it is.
set -euo pipefail
shopt -s inherit_errexit

parts=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
checkout=$(cd "$parts/../.." && pwd)
cache=${EDGE_INSPECT_RIGS:-${XDG_CACHE_HOME:-$HOME/.cache}/edge-inspect-rigs}
python=/usr/bin/python3.11
PATH=$PATH:/usr/sbin:/sbin

if [[ $(uname -m) != x86_64 ]] || ! grep -qs '^VERSION_CODENAME=bookworm' /etc/os-release; then
  echo "The rigs need Debian 12 on x86-64. Run them in a debian:12 container." >&2
  exit 2
fi

# cached NAME KEY: prints a folder that the function build_NAME has filled, once for each KEY and recipe.
cached() {
  local folder
  folder=$cache/$1-$({ declare -f "build_$1"; echo "$2"; } | sha256sum | cut -c-12)
  mkdir -p "$cache"
  (
    flock 9
    [[ -e $folder/built ]] && exit
    echo "Building $folder" >&2
    rm -rf "$folder"
    mkdir "$folder"
    cd "$folder"
    "build_$1" >&2
    touch built
  ) 9>"$folder.lock"
  echo "$folder"
}

# use_apt SUITE ARCHITECTURE [STATUS]: points apt at a state of its own in ./apt.
# The packages that the dpkg file STATUS lists count as present.
use_apt() {
  local mirror
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | grep -v security | sed -n 1p)
  mkdir -p apt/{lists,archives}/partial
  cp "${3:-/dev/null}" apt/status
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $1 main" >apt/sources.list
  cat >apt/conf <<END
#clear APT::Architectures;
#clear APT::Update::Post-Invoke;
#clear APT::Update::Post-Invoke-Success;
APT { Architecture "$2"; Architectures { "$2"; }; Install-Recommends "false"; };
Acquire::Languages "none";
Dir { State "$PWD/apt"; State::status "$PWD/apt/status"; Cache "$PWD/apt"; };
Dir::Etc { sourcelist "$PWD/apt/sources.list"; sourceparts "-"; };
END
  apt-get -c apt/conf -qq update
}

# unpack ROOT PACKAGE...: with all that they depend on, in Debian's layout with /usr merged.
unpack() {
  local root=$1 name
  shift
  for name in bin sbin lib lib64; do
    mkdir -p "$root/usr/$name"
    ln -sfn "usr/$name" "$root/$name"
  done
  apt-get -c apt/conf -qq --download-only install "$@"
  for name in apt/archives/*.deb; do
    dpkg-deb --fsys-tarfile "$name" | tar -x --keep-directory-symlink -C "$root"
    rm "$name"
  done
}

# requirements [EXTRA...]: what the project depends on, one to a line.
requirements() {
  "$python" - "$checkout/pyproject.toml" "$@" <<'END'
import sys, tomllib
project = tomllib.load(open(sys.argv[1], "rb"))["project"]
extras = [line for extra in sys.argv[2:] for line in project["optional-dependencies"][extra]]
print(*project["dependencies"], *extras, sep="\n")
END
}
