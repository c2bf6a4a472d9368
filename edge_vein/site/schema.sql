-- A site's tables. {doors} is the role whose members are the site's doors.
CREATE SCHEMA edge_vein;
SET LOCAL search_path = edge_vein;
CREATE ROLE {doors} NOLOGIN;

CREATE TABLE settings AS SELECT {doors_name}::name AS doors, 365 AS record_days;

-- Locked by whoever writes a change. A sequence could commit out of order, and a door would skip a change.
CREATE TABLE counter AS SELECT 0::bigint AS revision;
-- Each lists the documents that it wrote and names the change before it, so none can be left out unnoticed.
CREATE TABLE changes (revision bigint PRIMARY KEY, mark text NOT NULL, key text NOT NULL, sealed bytea NOT NULL);
CREATE TABLE documents (id text PRIMARY KEY, kind text NOT NULL, revision bigint NOT NULL, sealed bytea NOT NULL);
CREATE INDEX ON documents (revision);
CREATE TABLE frames (credential text PRIMARY KEY, sealed bytea NOT NULL);
ALTER TABLE frames ALTER sealed SET STORAGE EXTERNAL;
-- The site's keys, sealed for one door each.
CREATE TABLE handovers (role name PRIMARY KEY, sealed bytea NOT NULL);

CREATE TABLE invitations (
    role name PRIMARY KEY, door text NOT NULL, expires timestamptz NOT NULL, sealed bytea NOT NULL
);
CREATE TABLE reports (
    role name PRIMARY KEY DEFAULT session_user, heard timestamptz NOT NULL, needs_help boolean NOT NULL,
    sealed bytea NOT NULL
);
CREATE TABLE record_counter AS SELECT 0::bigint AS number;
CREATE TABLE records (
    number bigint PRIMARY KEY, id text NOT NULL UNIQUE, door text NOT NULL, at timestamptz NOT NULL,
    kind text NOT NULL, person text, key text NOT NULL, sealed bytea NOT NULL,
    sender name NOT NULL DEFAULT session_user, received timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX ON records (received);

CREATE FUNCTION dismiss(door_role name) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = edge_vein, pg_temp AS $$
DECLARE
    doors name := (SELECT doors FROM settings);
BEGIN
    DELETE FROM invitations WHERE role = door_role;
    DELETE FROM handovers WHERE role = door_role;
    DELETE FROM reports WHERE role = door_role;
    IF starts_with(door_role, doors || '_') AND EXISTS (SELECT FROM pg_roles WHERE rolname = door_role) THEN
        EXECUTE format('ALTER ROLE %I NOLOGIN', door_role);
        EXECUTE format('REVOKE %I FROM %I', doors, door_role);
        EXECUTE format('GRANT %I TO CURRENT_USER', door_role);  -- which lets it end that role's sessions
        PERFORM pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = door_role;
        BEGIN
            EXECUTE format('DROP ROLE %I', door_role);
        EXCEPTION WHEN dependent_objects_still_exist THEN NULL;  -- it stays, with no login and no rights
        END;
    END IF;
END $$;

-- Voids the invitations for one door, or for all. Returns how many there were.
CREATE FUNCTION withdraw(for_door text) RETURNS bigint
LANGUAGE sql SECURITY DEFINER SET search_path = edge_vein, pg_temp AS $$
    SELECT count(dismiss(role)) FROM invitations
    -- One that a dump brought back may have been used since. Its role then has no end.
    JOIN pg_roles ON rolname = role AND rolvaliduntil < 'infinity'
    WHERE for_door IS NULL OR door = for_door
$$;

-- Makes the role of a door that is to join, and returns its name.
CREATE FUNCTION invite(for_door text, verifier text, hours float8, keys bytea) RETURNS name
LANGUAGE plpgsql SECURITY DEFINER SET search_path = edge_vein, pg_temp AS $$
DECLARE
    doors name := (SELECT doors FROM settings);
    door_role name := doors || '_' || left(gen_random_uuid()::text, 8);
    ending timestamptz := now() + hours * interval '1 hour';
BEGIN
    PERFORM withdraw(door) FROM invitations WHERE door = for_door OR expires < now();
    EXECUTE format(
        'CREATE ROLE %I LOGIN CONNECTION LIMIT 16 PASSWORD %L VALID UNTIL %L IN ROLE %I',
        door_role, verifier, ending, doors
    );
    INSERT INTO invitations VALUES (door_role, for_door, ending, keys);
    RETURN door_role;
END $$;

-- The keys that the caller's invitation holds, or NULL if it is used or too old.
CREATE FUNCTION invitation() RETURNS bytea
LANGUAGE sql SECURITY DEFINER SET search_path = edge_vein, pg_temp AS $$
    SELECT sealed FROM invitations JOIN pg_roles ON rolname = role
    WHERE role = session_user AND expires > now() AND rolvaliduntil < 'infinity'
$$;

-- Uses up the caller's invitation, and gives its role a password that the invitation does not hold.
CREATE FUNCTION accept(verifier text) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = edge_vein, pg_temp AS $$
BEGIN
    DELETE FROM invitations WHERE role = session_user AND invitation() IS NOT NULL;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    EXECUTE format('ALTER ROLE %I PASSWORD %L VALID UNTIL ''infinity''', session_user, verifier);
    RETURN true;
END $$;

-- One statement, so that no door can stall while it holds the counter. A repeat adds nothing.
CREATE FUNCTION add_records(
    ids text[], from_door text, times float8[], kinds text[], people text[], with_key text, bodies bytea[]
) RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = edge_vein, pg_temp AS $$
DECLARE
    previous bigint;
BEGIN
    UPDATE record_counter SET number = number + cardinality(ids) RETURNING number - cardinality(ids) INTO previous;
    INSERT INTO records (number, id, door, at, kind, person, key, sealed)
    SELECT previous + place, id, from_door, to_timestamp(at), kind, nullif(person, ''), with_key, body
    FROM unnest(ids, times, kinds, people, bodies) WITH ORDINALITY AS given (id, at, kind, person, body, place)
    ON CONFLICT (id) DO NOTHING;
    DELETE FROM records WHERE received < now() - (SELECT record_days FROM settings) * interval '1 day';
END $$;

REVOKE ALL ON ALL FUNCTIONS IN SCHEMA edge_vein FROM PUBLIC;
GRANT USAGE ON SCHEMA edge_vein TO {doors};
GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA edge_vein TO {doors};
GRANT SELECT, UPDATE ON counter TO {doors};
GRANT SELECT, INSERT, DELETE ON changes TO {doors};
GRANT SELECT, INSERT, UPDATE, DELETE ON documents, frames, handovers TO {doors};
GRANT SELECT ON records TO {doors};
GRANT SELECT, INSERT, UPDATE ON reports TO {doors};
ALTER TABLE reports ENABLE ROW LEVEL SECURITY;
CREATE POLICY read_all ON reports FOR SELECT USING (true);
CREATE POLICY write_own ON reports USING (role = session_user);
