# The one image of every Airflow service in docker-compose.yaml.
FROM python:3.12.12-slim-bookworm

# LightGBM needs OpenMP.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 50000 --create-home airflow \
    && install -d -o airflow -m 700 /opt/airflow /opt/airflow/logs

COPY requirements-image.txt /src/
RUN pip install --no-cache-dir --no-deps -r /src/requirements-image.txt

COPY pyproject.toml README.md /src/
COPY dags /src/dags
COPY plugins /src/plugins
COPY include/caseward /src/include/caseward
RUN pip install --no-cache-dir --no-deps /src

COPY --chown=airflow dags /opt/airflow/dags
COPY --chown=airflow include/processes /opt/airflow/processes
USER airflow
WORKDIR /opt/airflow
