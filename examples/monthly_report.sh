#!/bin/sh
# Writes this month's report and curves into a dated folder. From cron, on the first of the month:
#   0 6 1 * * /path/to/monthly_report.sh /data/sales.csv revenue price /reports
set -eu
[ $# -eq 4 ] || { echo "usage: $0 DATA TARGET FEATURE FOLDER" >&2; exit 2; }
data=$1 target=$2 feature=$3 folder=$4/$(date +%Y-%m)

mkdir -p "$folder"
rangerpdp report "$data" --target "$target" --title "$target, $(date '+%B %Y')" -o "$folder/report.html"
rangerpdp pd "$data" --target "$target" --feature "$feature" --support -o "$folder/curve.csv"
