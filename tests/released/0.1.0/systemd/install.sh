#!/usr/bin/env bash
# Installs, upgrades or rolls back towerwatch from the bundle around this script. Needs no network.
set -euo pipefail
umask 022

usage() {
  cat <<'TEXT'
Usage: install.sh [--config SITE.toml] [--console ID] [--python PATH] [--root DIR]
       install.sh --rollback [--root DIR]

  --config FILE  Use this site file. Without it, the installed one is kept.
  --console ID   Start this console's service now and at every boot.
  --python PATH  The interpreter, if it is not pythonX.Y on the PATH.
  --rollback     Go back to the release before the last change.
  --root DIR     Install below DIR, for a trial: no user is made and no service touched.
TEXT
}

refuse() {
  echo "install.sh: $*" >&2
  exit 2
}

bundle=$(dirname "$(readlink -f "$0")")
root="" config="" console="" python="" rollback=false
while (($#)); do
  case "$1" in
  --config | --console | --python | --root)
    (($# > 1)) || refuse "$1 needs a value"
    printf -v "${1#--}" %s "$2"
    shift
    ;;
  --rollback) rollback=true ;;
  -h | --help) usage && exit ;;
  *) refuse "unknown option $1; see --help" ;;
  esac
  shift
done
[[ -z $root ]] || root=$(realpath -m "$root")
[[ -n $root || $EUID == 0 ]] || refuse "run this as root"
[[ -z $config || -f $config ]] || refuse "site file $config does not exist; check the path"
home=$root/opt/towerwatch
settings=$root/etc/towerwatch

has_systemd() { [[ -z $root && -d /run/systemd/system ]]; }

# A rename is atomic, so a power cut leaves the old link or the new one.
point() {
  ln -sfn "$2" "$home/$1.new"
  mv -T "$home/$1.new" "$home/$1"
}

verify_bundle() {
  (cd "$bundle" && sha256sum --check --strict --quiet SHA256SUMS >&2) ||
    refuse "the bundle is damaged; copy and unpack it again"
  # shellcheck source=/dev/null
  source "$bundle/bundle.env"
  python=${python:-python$PYTHON_VERSION}
  local found
  found=$("$python" -c 'import platform, sys; print("%d.%d" % sys.version_info[:2], platform.machine())' 2>/dev/null) ||
    refuse "$python is missing; give --python, or build the bundle for this box's Python"
  [[ $found == "$PYTHON_VERSION $ARCH" ]] ||
    refuse "the bundle is for Python $PYTHON_VERSION on $ARCH, but this box has ${found/ / on }; build one for it"
  release=releases/$VERSION-$(sha256sum "$bundle/SHA256SUMS" | cut -c1-8)
}

unpack_release() {
  local folder=$home/$release wheels
  [[ ! -e $folder/complete ]] || return 0
  rm -rf "$folder"
  # Ubuntu ships venv without pip, so pip runs straight from its wheel.
  "$python" -m venv --without-pip "$folder"
  mapfile -t wheels < <(grep -o 'wheels/.*\.whl$' "$bundle/SHA256SUMS")
  (cd "$bundle" && PIP_CONFIG_FILE=/dev/null "$folder/bin/python" -I pip.whl/pip --isolated --quiet \
    --disable-pip-version-check install --no-index --no-deps --no-cache-dir --root-user-action=ignore "${wheels[@]}")
  cp -r --no-preserve=mode "$bundle"/{service,docs,lib,LICENSES.md} "$folder/"
  # pylsl looks for liblsl in its own package first.
  local liblsl=("$folder"/lib/liblsl.so*) pylsl=$folder/lib/python$PYTHON_VERSION/site-packages/pylsl/lib
  if [[ -e ${liblsl[0]} && -d $pylsl ]]; then ln -sfr "${liblsl[0]}" "$pylsl/liblsl.so"; fi
  sync --file-system "$folder"
  touch "$folder/complete"
}

# With the release that is to run it, and before anything is switched.
verify_config() {
  local site=${config:-$settings/site.toml}
  [[ -f $site ]] || site=$home/$1/service/site.toml
  "$home/$1/bin/towerwatch" check --config-only --config "$site" ${console:+--console "$console"} ||
    refuse "nothing was changed; correct $site and run this again"
}

make_user_and_folders() {
  install -d "$settings" "$settings/calibrations"
  install -d -m 700 "$settings/credentials"
  install -d -m 750 "$root/var/lib/towerwatch"
  if [[ -n $config ]] && ! cmp -s "$config" "$settings/site.toml"; then
    install -m 640 --backup=numbered "$config" "$settings/site.toml"
  elif [[ ! -e $settings/site.toml ]]; then
    install -m 640 "$home/$release/service/site.toml" "$settings/site.toml"
  fi
  [[ -z $root ]] || return 0
  id towerwatch &>/dev/null ||
    useradd --system --user-group --groups video,dialout --home-dir /var/lib/towerwatch --shell /usr/sbin/nologin towerwatch
  chgrp towerwatch "$settings/site.toml"
  chown towerwatch: /var/lib/towerwatch
}

switch_to() {
  local files=$home/$1/service
  point current "$1"
  install -D -m 644 "$files/towerwatch@.service" "$root/etc/systemd/system/towerwatch@.service"
  install -D -m 644 "$files/modules.conf" "$root/etc/modules-load.d/towerwatch.conf"
  local command
  command=$(<"$files/towerwatch")
  install -D -m 755 <(echo "${command//@ROOT@/"$root"}") "$root/usr/local/bin/towerwatch"
}

restart_services() {
  if [[ -n $console && -z $root ]]; then systemctl enable --quiet "towerwatch@$console"; fi
  has_systemd || return 0
  systemctl restart systemd-modules-load || true
  systemctl daemon-reload
  # Type=notify: this returns when the loop is running, or has failed to.
  systemctl restart 'towerwatch@*' ${console:+"towerwatch@$console"}
}

remove_old_releases() {
  local folder
  for folder in "$home"/releases/*; do
    [[ $folder -ef $home/current || $folder -ef $home/previous ]] || rm -rf "$folder"
  done
}

if $rollback; then
  release=$(readlink "$home/previous") || refuse "there is no earlier release to go back to"
else
  verify_bundle
  unpack_release
fi
verify_config "$release"
running=$(readlink "$home/current" || true)
running_site=$(cat "$settings/site.toml" 2>/dev/null || true)
make_user_and_folders
switch_to "$release"
if ! restart_services; then
  [[ -n $running ]] || refuse "the service did not start; see journalctl -u 'towerwatch@*'"
  [[ -z $config ]] || echo "$running_site" >"$settings/site.toml"
  switch_to "$running"
  restart_services || true
  refuse "the service did not start, so ${running#*/} and its site file are back; see journalctl -u 'towerwatch@*'"
fi
[[ -z $running || $running == "$release" ]] || point previous "$running"
remove_old_releases
echo "towerwatch ${release#*/} is installed. Its settings are in $settings/site.toml."
