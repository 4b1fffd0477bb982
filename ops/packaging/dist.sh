#!/bin/sh
# Packs the programs of one architecture as a tarball and a Debian package.
#
# Usage: dist.sh OUT ARCH FROM PROGRAM...
#
# It needs $VERSION, $SOURCE_DATE_EPOCH, $GO, $NFPM and $PACKAGES, and what stage.sh needs.
set -eu
out=$(realpath "$1") arch=$2 from=$3
shift 3
umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The programs are static, so they carry the notices of all that is linked into them.
notices() {
	printf 'Rig includes the following, under these terms.\n\n== Go\n\n'
	cat "$($GO env GOROOT)/LICENSE"
	# shellcheck disable=SC2086 # it is a list
	GOOS=linux GOARCH=$arch $GO list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' $PACKAGES | LC_ALL=C sort -u |
		while read -r module source; do
			printf '\n== %s\n\n' "$module"
			find "$source" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' \) | LC_ALL=C sort | xargs -r -d '\n' cat
		done
}
notices >"$work/copyright"

name=rig-${VERSION#v}-linux-$arch
ops/packaging/stage.sh "$work/$name" /usr/local "$from" "$@"
cp "$work/copyright" "$work/$name/share/doc/rigd"
tar -C "$work" --sort=name --owner=0 --group=0 --numeric-owner --mtime="@$SOURCE_DATE_EPOCH" -cf "$work/tar" "$name"
gzip -9n <"$work/tar" >"$out/$name.tar.gz"

# For dpkg, ~ sorts before a release and + after it.
deb_version=$(echo "${VERSION#v}" | sed -E 's/-(alpha|beta|rc)/~\1/; s/-/+/g')
ops/packaging/stage.sh "$work/usr" /usr "$from" "$@"
cp -R ops/packaging/debian "$work"
cd "$work"
mv copyright usr/share/doc/rigd
mv usr/share/zsh/site-functions usr/share/zsh/vendor-completions
gzip -9n usr/share/man/man1/rigd.1
for page in usr/share/man/man1/*.1; do
	ln -s rigd.1.gz "$page.gz"
	rm "$page"
done
printf 'rigd (%s) unstable; urgency=medium\n\n  * Built from %s.\n\n -- %s  %s\n' "$deb_version" "$VERSION" \
	"$(sed -n 's/^maintainer: //p' debian/nfpm.yaml)" "$(date -Ru -d "@$SOURCE_DATE_EPOCH")" | gzip -9n >usr/share/doc/rigd/changelog.gz
ARCH=$arch VERSION=$deb_version $NFPM package --config debian/nfpm.yaml --packager deb --target "$out"
