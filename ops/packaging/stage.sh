#!/bin/sh
# Lays Rig out below a prefix. "make install", the tarballs and the packages all get their files here.
#
# Usage: stage.sh DIR PREFIX FROM PROGRAM...
#
# The files go into DIR, and name each other as they will be found in PREFIX. The programs are those
# in FROM, which may be for another machine; $RIGCTL is one that runs here, to write the completions.
set -eu
dir=$1 prefix=$2 from=$3
shift 3
umask 022

case $prefix in
*[\"\'\\%\&\|]* | [!/]*)
	printf '%s\n' "cannot install in $prefix; give an absolute PREFIX without any of \" ' \\ % & |" >&2
	exit 1
	;;
esac

# put DIRECTORY FILE... installs data. write FILE COMMAND... installs what a command prints.
put() {
	into=$dir/$1
	shift
	mkdir -p "$into"
	install -m 644 "$@" "$into"
}
write() {
	file=$dir/$1
	shift
	mkdir -p "${file%/*}"
	"$@" >"$file"
}

mkdir -p "$dir/bin"
put share/man/man1 ops/packaging/rigd.1
for program; do
	install -m 755 "$from/$program" "$dir/bin" # which unlinks first, so one that is running goes on
	[ "$program" = rigd ] || ln -sf rigd.1 "$dir/share/man/man1/$program.1"
done

relocate="s|=/usr/bin/\\(rig[a-z]*\\)|=\"$prefix/bin/\\1\"|; s|^Environment=\\(PATH=.*\\)|Environment=\"\\1:$prefix/bin\"|"
case $prefix in
/usr) relocate= ;;
/usr/local) relocate=${relocate%%;*} ;; # it is on the PATH already
esac
write lib/systemd/system/rigd.service sed "$relocate" ops/systemd/rigd.service
write lib/systemd/user/rigd.service sed "$relocate" ops/systemd/user/rigd.service
write lib/sysusers.d/rigd.conf cat ops/packaging/sysusers.conf

write share/bash-completion/completions/rigctl "$RIGCTL" completion bash
write share/zsh/site-functions/_rigctl "$RIGCTL" completion zsh
write share/fish/vendor_completions.d/rigctl.fish "$RIGCTL" completion fish

put share/rigd ops/packaging/rig.yaml
put share/rigd/prometheus ops/prometheus/*
put share/rigd/grafana ops/grafana/*
# As in the source, so that the manual's links hold.
find README.md docs configs/schema.json configs/examples -type f | while read -r file; do
	put "share/doc/rigd/$(dirname "$file")" "$file"
done
ln -sfn ../../rigd "$dir/share/doc/rigd/ops"
