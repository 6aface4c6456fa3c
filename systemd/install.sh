#!/usr/bin/env bash
# Installs, changes, rolls back or removes towerwatch on this box. Needs no network.
# In a bundle it installs that release; as the installed towerwatch-install it keeps the running one.
set -euo pipefail
shopt -s nullglob
umask 022

usage() {
  cat <<'TEXT'
Usage: install.sh [--config SITE.toml] [--console ID] [--credentials DIR] [--force] [--python PATH]
       install.sh --rollback | --uninstall [--purge]

  --config FILE      Use this site file. Without it, the installed one is kept.
  --console ID       Start this console's service now and at every boot.
  --credentials DIR  Take ca.pem, and this box's ID.pem, ID.key or ID.password, from there.
  --force            Keep the change even if a check that passed before now fails.
  --python PATH      The interpreter, if it is not pythonX.Y on the PATH.
  --rollback         Undo the last change of the release, the site file or the credentials.
  --uninstall        Stop and remove the program. --purge also deletes settings, keys and recordings.
  --root DIR         Work below DIR, for a trial: no user is made and no service touched.

Exit status: 0 if all is well; 1 if it is installed, but a check fails; 2 if nothing was changed.
TEXT
}

refuse() {
  echo "install.sh: $*" >&2
  exit 2
}

installer=$(readlink -f "$0")
bundle=$(dirname "$installer")
root=${DESTDIR:-} config="" console="" credentials="" python=""
rollback=false uninstall=false purge=false force=false
while (($#)); do
  case "$1" in
  --config | --console | --credentials | --python | --root)
    (($# > 1)) || refuse "$1 needs a value"
    printf -v "${1#--}" %s "$2"
    shift
    ;;
  --rollback | --uninstall | --purge | --force) printf -v "${1#--}" true ;;
  -h | --help) usage && exit ;;
  *) refuse "unknown option $1; see --help" ;;
  esac
  shift
done
[[ -z $root ]] || root=$(realpath -m "$root")
[[ -n $root || $EUID == 0 ]] || refuse "run this as root"
[[ -z $config || -f $config ]] || refuse "site file $config does not exist; check the path"
[[ -z $credentials || -d $credentials ]] || refuse "folder $credentials does not exist; check the path"
[[ $console =~ ^[A-Za-z0-9_.-]*$ ]] || refuse "a console's id holds only letters, digits, '_', '.' and '-'"
if $purge && ! $uninstall; then refuse "--purge goes with --uninstall"; fi
if $rollback || $uninstall; then
  [[ -z $config$console$credentials ]] || refuse "--rollback and --uninstall take no settings"
fi
home=$root/opt/towerwatch
settings=$root/etc/towerwatch
state=$root/var/lib/towerwatch
units=$root/etc/systemd/system
command=$root/usr/local/bin/towerwatch

has_systemd() { [[ -z $root && -d /run/systemd/system ]]; }

# A rename is atomic, so a power cut leaves the old link or the new one.
point() {
  ln -sfn "$2" "$home/$1.new"
  mv -T "$home/$1.new" "$home/$1"
}

enabled_consoles() {
  local link
  for link in "$units"/multi-user.target.wants/towerwatch@*.service; do basename "${link##*@}" .service; done
}

# --- The release

verify_bundle() {
  (cd "$bundle" && sha256sum --check --strict --quiet SHA256SUMS >&2) ||
    refuse "the bundle is damaged; copy and unpack it again"
  # shellcheck source=/dev/null
  source "$bundle/bundle.env"
  python=${python:-python$PYTHON_VERSION}
  local found
  found=$("$python" -c 'import platform, sys; print("%d.%d" % sys.version_info[:2], platform.machine())' 2>/dev/null) ||
    refuse "$python is missing; install Python $PYTHON_VERSION, or name it with --python"
  [[ $found == "$PYTHON_VERSION $ARCH" ]] ||
    refuse "the bundle is for Python $PYTHON_VERSION on $ARCH, but $python is ${found/ / on }; give --python, or build a bundle for it"
  # The unit hides home folders, and that is where uv and pyenv put a Python.
  found=$("$python" -c 'import os, sys; print(os.path.realpath(sys.executable))')
  [[ $found != "$root"/home/* && $found != "$root"/root/* ]] ||
    refuse "$found is in a home folder, which the service cannot enter; install Python under /opt or /usr"
  release=releases/$VERSION-$(sha256sum "$bundle/SHA256SUMS" | cut -c1-8)
}

unpack_release() {
  local folder=$home/$release wheels
  [[ ! -e $folder/complete ]] || return 0
  rm -rf "$folder"
  # Ubuntu ships venv without pip, so pip runs straight from its wheel.
  "$python" -m venv --without-pip "$folder"
  mapfile -t wheels < <(grep -o 'wheels/.*\.whl$' "$bundle/SHA256SUMS")
  (
    cd "$bundle"
    PIP_CONFIG_FILE=/dev/null "$folder/bin/python" -I pip.whl/pip --isolated --quiet \
      --disable-pip-version-check install --no-index --no-deps --no-cache-dir --root-user-action=ignore "${wheels[@]}"
    cut -c67- SHA256SUMS | grep -vE '\.whl$|^install.sh$' | xargs -d '\n' cp --parents --no-preserve=mode -t "$folder"
  )
  sync --file-system "$folder"
  touch "$folder/complete"
}

place_program() {
  local files=$home/$1/service text
  point current "$1"
  install -D -m 644 "$files/towerwatch@.service" "$units/towerwatch@.service"
  text=$(<"$files/towerwatch")
  install -D -m 755 <(echo "${text//@ROOT@/"$root"}") "$command"
  rm -f "$root/etc/modules-load.d/towerwatch.conf" "$root/etc/udev/rules.d/70-towerwatch.rules"
  [[ ! -e $files/modules.conf ]] || install -D -m 644 "$files/modules.conf" "$root/etc/modules-load.d/towerwatch.conf"
  [[ ! -e $files/70-towerwatch.rules ]] || install -D -m 644 -t "$root/etc/udev/rules.d" "$files/70-towerwatch.rules"
}

remove_program() {
  rm -f "$home/current" "$units/towerwatch@.service" "$command" \
    "$root/etc/modules-load.d/towerwatch.conf" "$root/etc/udev/rules.d/70-towerwatch.rules"
}

make_user_and_folders() {
  install -d "$settings" "$settings/calibrations" "$units/multi-user.target.wants"
  install -d -m 750 "$settings/credentials" "$state"
  [[ -e $state/recordings ]] || install -d -m 700 "$state/recordings"
  [[ -z $root ]] || return 0
  groupadd --force --system render
  id towerwatch &>/dev/null ||
    useradd --system --user-group --home-dir /var/lib/towerwatch --shell /usr/sbin/nologin towerwatch
  usermod --append --groups video,dialout,render towerwatch
  chown -h towerwatch: "$state" "$state/recordings"
}

# --- A set-up is a folder that names the release and the consoles, and holds a copy of the settings.

capture() {
  rm -rf "$1"
  install -d -m 700 "$1"
  readlink "$home/current" >"$1/release" || true
  enabled_consoles >"$1/consoles"
  mkdir "$1/settings"
  tar -C "$settings" --exclude=./calibrations --exclude='./site.toml.~*~' -c . | tar -C "$1/settings" -xp
}

# Whether all that the first holds is also in the second.
is_within() {
  local file
  while IFS= read -r -d '' file; do cmp -s "$1/$file" "$2/$file" || return 1; done < <(find "$1" -type f -printf '%P\0')
}

only_credentials_differ() { diff -qr -x credentials "$1" "$wanted" &>/dev/null; }

apply() {
  local file name
  while IFS= read -r -d '' file; do
    cmp -s "$1/settings/$file" "$settings/$file" && continue
    mkdir -p "$(dirname "$settings/$file")"
    cp -p "$1/settings/$file" "$settings/$file.new"
    mv -T "$settings/$file.new" "$settings/$file"
  done < <(find "$1/settings" -type f -printf '%P\0')
  # The service reads its keys itself, at each connection. systemd's copies would go stale at a renewal.
  for file in "$settings"/credentials{,/*} "$settings/site.toml"; do
    [[ ! -e $file ]] || { chmod u=rwX,g=rX,o= "$file" && [[ -n $root ]]; } || chgrp towerwatch "$file"
  done
  if [[ -s $1/release ]]; then place_program "$(<"$1/release")"; else remove_program; fi
  for name in $(enabled_consoles); do
    if ! grep -qxF -- "$name" "$1/consoles"; then disable "$name"; fi
  done
  for name in $(<"$1/consoles"); do
    ln -sfn ../towerwatch@.service "$units/multi-user.target.wants/towerwatch@$name.service"
  done
  if has_systemd; then systemctl daemon-reload; fi
}

disable() {
  rm "$units/multi-user.target.wants/towerwatch@$1.service"
  if has_systemd; then systemctl stop "towerwatch@$1" 2>/dev/null || true; fi
}

choose_rollback() {
  if [[ -d $home/applied ]] && ! is_within "$home/applied/settings" "$before/settings"; then
    # The last change was made by hand.
    cp -aT "$home/applied" "$wanted"
  elif [[ -d $home/undo ]]; then
    cp -aT "$home/undo" "$wanted"
  else
    readlink "$home/previous" >"$wanted/release"
  fi
}

choose_change() {
  local name file
  echo "$release" >"$wanted/release"
  { cat "$before/consoles" && echo "$console"; } | sed '/^$/d' | sort -u >"$wanted/consoles"
  [[ -n $config || -e $settings/site.toml ]] || config=$home/$release/service/site.toml
  [[ -z $config ]] || install -m 640 "$config" "$wanted/settings/site.toml"
  [[ -n $credentials ]] || return 0
  [[ -s $wanted/consoles ]] || refuse "--credentials needs --console, to know which files are this box's"
  for name in $(<"$wanted/consoles"); do
    [[ -e $credentials/$name.pem || -e $credentials/$name.password ]] ||
      refuse "$credentials has no $name.pem; make it with \`towerwatch site issue\`"
    for file in "$credentials"/{ca.pem,"$name".{pem,key,password}}; do
      [[ ! -e $file ]] || install -m 640 "$file" "$wanted/settings/credentials/"
    done
  done
}

# --- Checks, which the installed command runs as the service

check_files() {
  local name
  for name in $(<"$wanted/consoles"); do
    "$command" check --config-only --config "$settings/site.toml" --console "$name" || return
  done
  [[ -s $wanted/consoles ]] || "$command" check --config-only --config "$settings/site.toml"
}

check_running() {
  local name
  for name in $(enabled_consoles); do
    "$command" check --running --config "$settings/site.toml" --console "$name" 2>/dev/null | sed "s/^/$name: /" || true
  done
}

failures() { sed -nE 's/^([^ ]+: )FAIL  (.{18}).*/\1\2/p' <<<"$1" | sed 's/ *$//' | sort -u; }

# Type=notify: this returns when the loop is running, or has failed to.
start_services() {
  local names
  mapfile -t names < <(enabled_consoles)
  names=("${names[@]/#/towerwatch@}")
  if [[ $1 == restart ]]; then systemctl restart 'towerwatch@*' "${names[@]}"; else systemctl start "${names[@]}"; fi
}

put_back() {
  trap - EXIT
  apply "$before"
  [[ -e $before/settings/site.toml ]] || rm -f "$settings/site.toml"
  [[ -z $verb ]] || start_services "$verb" || true
  rm -rf "$before" "$wanted"
  exit 2
}

remember() {
  local earlier="" folder
  if ! is_within "$wanted" "$before"; then
    earlier=$before
  elif [[ -d $home/applied ]] && ! is_within "$home/applied" "$before"; then
    earlier=$home/applied
  fi
  if [[ -s $earlier/release && -n $earlier ]]; then
    cmp -s "$earlier/settings/site.toml" "$settings/site.toml" ||
      cp -p "$earlier/settings/site.toml" "$settings/site.toml.~$(date -u +%Y%m%dT%H%M%SZ)~"
    rm -rf "$home/undo"
    mv -T "$earlier" "$home/undo"
    point previous "$(<"$home/undo/release")"
  fi
  capture "$home/applied"
  rm -rf "$before" "$wanted"
  for folder in "$home"/releases/*; do
    [[ $folder -ef $home/current || $folder -ef $home/previous ]] || rm -rf "$folder"
  done
  [[ $installer -ef $root/usr/local/sbin/towerwatch-install ]] ||
    install -D -m 755 "$installer" "$root/usr/local/sbin/towerwatch-install"
}

if $uninstall; then
  for name in $(enabled_consoles); do disable "$name"; done
  if has_systemd; then systemctl stop 'towerwatch@*'; fi
  remove_program
  rm -rf "$home" "$root/usr/local/sbin/towerwatch-install" "$root/var/cache/towerwatch"
  if $purge; then
    rm -rf "$settings" "$state" "$units"/towerwatch@*.service.d
    [[ -n $root ]] || ! id towerwatch &>/dev/null || userdel towerwatch
  fi
  if has_systemd; then systemctl daemon-reload; fi
  if $purge; then echo "towerwatch is removed, with its settings and data."; else echo "towerwatch is removed. $settings and $state are kept."; fi
  exit
fi

if $rollback; then
  [[ -L $home/previous || -d $home/applied ]] || refuse "there is no earlier release or setting to go back to"
elif [[ -e $bundle/bundle.env || $installer == */install.sh ]]; then
  verify_bundle
else
  release=$(readlink "$home/current") || refuse "towerwatch is not installed; run a bundle's install.sh"
fi
mkdir -p "$home"
exec 9>"$home/lock"
flock --nonblock 9 || refuse "another installer is running; wait for it"
$rollback || unpack_release
make_user_and_folders

before=$home/before wanted=$home/wanted verb="" report=""
capture "$before"
capture "$wanted"
if $rollback; then choose_rollback || refuse "there is no earlier release or setting to go back to"; else choose_change; fi
! has_systemd || earlier_report=$(check_running)

trap put_back EXIT
apply "$wanted"
check_files || refuse "nothing was changed; correct that and run this again"
if has_systemd; then
  verb=restart
  # New credentials are taken up without a restart, and so without a gap in the watching.
  if [[ -n $credentials ]] && only_credentials_differ "$before" && only_credentials_differ "$home/applied"; then
    verb=start
  fi
  start_services "$verb" || refuse "the service did not start, so nothing was changed; see journalctl -u 'towerwatch@*'"
  report=$(check_running)
  grep -v '^[^ ]*: PASS' <<<"$report" || true
  broken=$(comm -13 <(failures "$earlier_report") <(failures "$report") | paste -sd,)
  if [[ -n $broken && -n $earlier_report ]] && ! $rollback && ! $force; then
    refuse "this change made a check fail ($broken), so nothing was changed; correct it, or give --force"
  fi
fi
trap - EXIT
remember
echo "towerwatch $(basename "$(readlink "$home/current")") is installed. Its settings are in $settings/site.toml."
[[ -z $(failures "$report") ]] || {
  echo "install.sh: the checks marked FAIL need attention" >&2
  exit 1
}
