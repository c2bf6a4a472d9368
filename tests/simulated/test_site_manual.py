"""The walk-through that adds doors, run from its text against a throw-away PostgreSQL."""

import os
import shutil

from edge_vein.site.cluster import throw_away_cluster
from manual import follow
from sites import SiteDoor

# The cluster stands in for Debian's service, and the user who owns it for `postgres`.
SUDO = """
sudo() {
    case "$*" in
    "apt install postgresql") ;;
    "-u postgres "*) PGUSER=postgres "$PROGRAMS/$3" "${@:4}" ;;
    "chown postgres "*) chown --reference="$PGDATA" "${@:3}" ;;
    "systemctl restart postgresql") $AS_SERVER "$PROGRAMS/pg_ctl" restart --wait --log server.log ;;
    *) "$@" ;;
    esac
}
exec < <(yes PASSWORD)
"""


def test_add_doors(tmp_path):
    front, lab = (SiteDoor(tmp_path / name, link=None) for name in ("front", "lab"))
    with throw_away_cluster() as cluster:
        data, owner = cluster.folder / "data", cluster.folder.owner()
        cluster.sql("postgres", "DROP ROLE manager")
        (data / "pg_hba.conf").write_text("local all all trust\n")  # so only the page's line admits doors
        (data / "conf.d").mkdir()
        shutil.chown(data / "conf.d", owner)
        with (data / "postgresql.conf").open("a") as settings:
            print("include_dir = 'conf.d'", file=settings)
        as_server = "" if os.geteuid() else f"setpriv --reuid {owner}"
        printed = follow(
            "site.md",
            tmp_path,
            "Add doors",
            before=f"""export HOME={tmp_path} PGDATA={data} PGHOST={cluster.folder} PGPORT={cluster.port}
            PROGRAMS={cluster.programs} AS_SERVER='{as_server}'{SUDO}""",
            replace={
                "/etc/postgresql/*/main": data,
                "/etc/edge-vein": data,
                "@db.office.lan": f"@localhost:{cluster.port}",
                "db.office.lan": "localhost",
                "/var/lib/edge-vein  # at lab": lab.state,
                "/var/lib/edge-vein": front.state,
            },
        )
        assert "front (this)" in printed and "This is now the door lab" in printed
        assert list(lab.people()) == ["ada"] and lab.membership().address.authority
