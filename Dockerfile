FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/bethink \
    && /opt/bethink/bin/pip install --no-cache-dir -c constraints.txt ".[archive,postgres,qdrant,redis,serve]"

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home --home-dir /data bethink
COPY --from=build /opt/bethink /opt/bethink
# Models are downloaded to the home folder, and a SQLite store is made there unless BETHINK_DB names another.
ENV PATH=/opt/bethink/bin:$PATH BETHINK_HOST=0.0.0.0
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8377
ENTRYPOINT ["bethink"]
CMD ["serve"]
