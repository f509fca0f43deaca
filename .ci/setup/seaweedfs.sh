# SeaweedFS is the S3-compatible server that the offloading tests run against.
seaweedfs_dir="${TMPDIR:-/tmp}/steptrail-ci-seaweedfs"
[ -x "$seaweedfs_dir/bin/weed" ] || micromamba create -q -y -p "$seaweedfs_dir" -c conda-forge seaweedfs
export TEST_WEED="$seaweedfs_dir/bin/weed"
