#!/bin/sh
# Stands in for scontrol, squeue and sdiag. It answers only what was recorded, from the files beside it.
dir=${0%/*}
call=${0##*/}${1+ $*}
# squeue's marks are new in each call. The recording has fixed ones.
secret=${call##*@}
case $call in squeue*) call=$(printf %s "$call" | sed "s/|$secret/¦/g; s/@$secret/¶/") ;; esac
reply=
while read -r name recorded; do
	case $call in "$recorded" | "$recorded users="*) reply=$name ;; esac
done <"$dir/commands"
[ -n "$reply" ] || { echo "no recording of: $call" >&2; exit 64; }
echo "$reply" >>"$dir/calls"
if [ -e "$dir/$reply.sh" ]; then . "$dir/$reply.sh"; fi
[ "$reply" = jobs ] || exec cat "$dir/$reply"
exec sed "s/¦/|$secret/g; s/¶/@$secret/g" "$dir/jobs"
