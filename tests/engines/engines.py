"""Starts each engine, and runs a piece of generated code on it as a user would."""

import contextlib
import csv
import io
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import duckdb
import pandas as pd
import pyspark
from answers import Table, reader_of
from pyspark.sql import SparkSession

# Given the file of code and the expected answer, whose types say how to read text.
Engine = Callable[[Path, Table], Table]

SPARK_ENVIRONMENT = {
    "SPARK_HOME": str(Path(pyspark.__file__).parent),
    "SPARK_SCALA_VERSION": "2.13",
    "SPARK_LOCAL_IP": "127.0.0.1",
    "SPARK_LOCAL_HOSTNAME": "localhost",
    "PYSPARK_PYTHON": sys.executable,
}
SPARK_SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "OFF",
    "spark.sql.shuffle.partitions": "2",
}


def result_of(job: Path) -> Any:
    variables: dict[str, Any] = {"__name__": "generated"}
    exec(compile(job.read_bytes(), job, "exec"), variables)
    return variables["result"]


@contextlib.contextmanager
def start_pandas() -> Iterator[Engine]:
    def run(job: Path, _: Table) -> Table:
        frame = result_of(job)
        rows = frame.astype(object).itertuples(index=False, name=None)
        return Table(
            list(frame.columns), [tuple(None if pd.isna(value) else value for value in row) for row in rows]
        )

    yield run


@contextlib.contextmanager
def start_polars() -> Iterator[Engine]:
    yield lambda job, _: Table.of_arrow(result_of(job).to_arrow())


@contextlib.contextmanager
def start_duckdb() -> Iterator[Engine]:
    # An answer must not depend on the session's zone, so it is an odd one.
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.execute("SET TimeZone = 'America/St_Johns'")

        def run(job: Path, _: Table) -> Table:
            code = job.read_bytes().decode()
            assert len(database.extract_statements(code)) == 1, "more than one statement"
            return Table.of_arrow(database.sql(code).to_arrow_table())

        yield run


@contextlib.contextmanager
def postgres_server() -> Iterator[list[str]]:
    """A throwaway server with no TCP port, in a language whose text does not sort by code point.

    Gives the command that has `psql` print its answers as CSV.
    """
    initdb = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    programs = Path(initdb).resolve().parent
    # The server refuses to run as root.
    user = "postgres" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="windrow-postgres-") as folder:
        if user:
            shutil.chown(folder, user)

        def server(program: str, *arguments: str) -> None:
            command = [programs / program, "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        locale = ["--locale=C", "--locale-provider=icu", "--icu-locale=en-US"]
        server("initdb", "--username=windrow", "--auth=trust", "--encoding=UTF8", "--no-sync", *locale)
        options = (
            f"-c listen_addresses='' -c unix_socket_directories={folder} -c fsync=off -c timezone=Asia/Tehran"
        )
        server("pg_ctl", "start", "--wait", "--log", f"{folder}/log", "-o", options)
        try:
            yield [str(programs / "psql"), "-X", "--csv", "-h", folder, "-U", "windrow", "postgres"]
        finally:
            server("pg_ctl", "stop", "--mode=immediate")


@contextlib.contextmanager
def start_postgres() -> Iterator[Engine]:
    with postgres_server() as psql:

        def run(job: Path, expected: Table) -> Table:
            null = "\N{SYMBOL FOR NULL}"
            done = subprocess.run([*psql, "-P", f"null={null}", "-f", job], capture_output=True)
            if done.returncode != 0:
                raise RuntimeError(done.stderr.decode())
            names, *rows = csv.reader(io.StringIO(done.stdout.decode(), newline=""))
            readers = [reader_of(kind) for kind in expected.types or []]
            cells = (zip(readers, row or [""], strict=False) for row in rows)
            return Table(
                names, [tuple(None if text == null else read(text) for read, text in row) for row in cells]
            )

        yield run


@contextlib.contextmanager
def start_spark() -> Iterator[Engine]:
    os.environ.update(SPARK_ENVIRONMENT)
    # On a few rows, compiling takes longer than running. Small pieces test the order of the rows.
    quick = {
        # The quick compiler's default cache of 48 MB fills up, and the default heap nearly does.
        "spark.driver.extraJavaOptions": (
            "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseSerialGC"
        ),
        "spark.driver.memory": "2g",
        "spark.sql.codegen.wholeStage": "false",
        "spark.sql.codegen.factoryMode": "NO_CODEGEN",
        "spark.shuffle.compress": "false",
        "spark.broadcast.compress": "false",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.files.maxPartitionBytes": "3000",
    }
    warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas")
    session = SparkSession.builder.master("local[2]").config(map=SPARK_SETTINGS | quick).getOrCreate()
    try:
        yield lambda job, _: Table.of_arrow(result_of(job).toArrow())
    finally:
        session.stop()


def duckdb_shell(job: Path, _: Table) -> Table:
    """`duckdb < job.sql`. The shell reads lines itself before DuckDB sees them."""
    program = shutil.which("duckdb", path=sysconfig.get_path("scripts")) or "duckdb"
    done = subprocess.run([program, "-json"], input=job.read_bytes(), capture_output=True)
    if done.returncode != 0 or done.stderr:
        raise RuntimeError(done.stderr.decode())
    rows = json.loads(done.stdout)
    return Table(list(rows[0]), [tuple(row.values()) for row in rows])


def submit_to_cluster(job: Path, *arguments: str) -> int:
    """Runs a job on two executors in processes of their own, and gives the number that took part."""
    with tempfile.TemporaryDirectory(prefix="windrow-spark-") as folder:
        settings = SPARK_SETTINGS | {
            "spark.eventLog.enabled": "true",
            "spark.eventLog.compress": "false",
            "spark.eventLog.dir": folder,
            "spark.scheduler.minRegisteredResourcesRatio": "1",
            "spark.scheduler.maxRegisteredResourcesWaitingTime": "120s",
            "spark.cores.max": "2",
        }
        command = [
            f"{SPARK_ENVIRONMENT['SPARK_HOME']}/bin/spark-submit",
            "--master",
            "local-cluster[2,1,1024]",
        ]
        command += [part for key, value in settings.items() for part in ("--conf", f"{key}={value}")]
        environment = os.environ | SPARK_ENVIRONMENT
        done = subprocess.run(
            [*command, job, *arguments], env=environment, capture_output=True, text=True, timeout=600
        )
        if done.returncode != 0:
            raise RuntimeError(done.stdout + done.stderr)
        logs = (path.read_text() for path in Path(folder).rglob("events*") if path.is_file())
        ends = [line for log in logs for line in log.splitlines() if "SparkListenerTaskEnd" in line]
        return len({line.split('"Executor ID":"')[1].split('"')[0] for line in ends})


ENGINES = {
    "pandas": start_pandas,
    "polars": start_polars,
    "duckdb": start_duckdb,
    "postgres": start_postgres,
    "spark": start_spark,
}
